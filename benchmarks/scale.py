"""The performance of the queue and the catalog with a million songs.

python -m benchmarks.scale TRACKS [--songs 1000000] [--database postgresql sqlite]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import (
    get_cpu_seconds,
    load_songs,
    measure_command,
    print_machine_info,
    print_row,
    time_call,
)
from genretag.shared.catalog.results import count_results
from genretag.worker import Client
from harness.deployment import Deployment, write_table
from harness.servers import Postgres, Redis, wait_until


def write_catalog_table(directory, tracks, song_count, *, has_labels=False):
    """Write rows that each have a unique id, 200 characters of lyrics and an existing file."""
    for index, track in enumerate(tracks):
        (directory / f"{index}.mp3").unlink(missing_ok=True)
        (directory / f"{index}.mp3").symlink_to(track.audio.location)
    rows = (
        {
            "id": f"{i * 7919 % song_count:08}",
            "audio": f"{i % len(tracks)}.mp3",
            "artist": f"Artist {i // 12}",
            "title": f"Title {i}",
            "language": "en",
            "lyrics": f"line {i:09} " + "la " * 62,
        }
        | ({"genres": f"Genre {i % 40}; Genre {i % 7 + 40}"} if has_labels else {})
        for i in range(song_count)
    )
    return write_table(directory / f"{song_count}.csv", rows)


def measure_import_and_enqueue(deployment, table, label):
    for command in (["import", table], ["enqueue"]):
        seconds, megabytes = measure_command(deployment, *command)
        print_row(f"`{command[0]}`, {label}", f"{seconds:.1f} s, {megabytes:.0f} MB")


def measure_urgent_latency(deployment, client, song_count):
    worker = deployment.start("worker")
    wait_until(lambda: count_results(client.catalog), "the backfill to begin")
    last_ids = [f"{i * 7919 % song_count:08}" for i in range(song_count - 5, song_count)]
    latencies = [time_call(deployment.run, "enqueue", id, "--urgent", "--wait") for id in last_ids]
    assert all(client.result(id).status != "pending" for id in last_ids)
    print_row(
        "`enqueue ID --urgent --wait` behind that backlog",
        f"{min(latencies):.1f} to {max(latencies):.1f} s",
    )
    worker.stop()


def measure_noop_workers(deployment, servers, worker_count):
    """Start `worker_count` no-op workers, print their throughput, and return them running."""
    workers = [
        deployment.start(sys.executable, "-m", "benchmarks.noop_worker", "worker")
        for _ in range(worker_count)
    ]

    def count_processed_songs():
        return sum(worker.get_metric("genretag_songs_total") for worker in workers)

    initial_count = count_processed_songs()
    initial_cpu = [get_cpu_seconds(server) for server in servers]
    start_time = time.perf_counter()
    time.sleep(8)
    song_count, seconds = count_processed_songs() - initial_count, time.perf_counter() - start_time
    costs = (
        f"{server.program} {(get_cpu_seconds(server) - cpu_seconds) / song_count * 1e6:.1f} µs"
        for server, cpu_seconds in zip(servers, initial_cpu, strict=True)
    )
    print_row(
        f"No-op model, {worker_count} worker(s)",
        f"{song_count / seconds:,.0f} songs/s; CPU per song: {', '.join(costs)}",
    )
    return workers


def main(tracks, max_song_count, dialects):
    print_machine_info()
    with tempfile.TemporaryDirectory() as directory, Postgres() as postgres:
        tables = {
            row_count: write_catalog_table(Path(directory), load_songs(tracks), row_count)
            for row_count in (max_song_count // 10, max_song_count)
        }
        for dialect in dialects:
            for song_count, table in tables.items():
                with (
                    Redis() as redis,
                    Deployment(
                        Path(directory, f"{dialect}{song_count}"), broker_url=redis.url
                    ) as deployment,
                ):
                    if dialect == "postgresql":
                        deployment.configure(catalog_url=postgres.create_database())
                    deployment.run("models", "starter", "--promote")
                    os.sync()
                    measure_import_and_enqueue(
                        deployment, table, f"{dialect}, {song_count:,} songs"
                    )
                    if song_count == max_song_count:
                        measure_full_catalog(
                            deployment, song_count, redis, *[postgres] * (dialect == "postgresql")
                        )


def measure_full_catalog(deployment, song_count, redis, *other_servers):
    def report_status_duration(label):
        print_row(
            f"`status`, {label}",
            f"{sorted(time_call(deployment.run, 'status') for _ in range(3))[1]:.2f} s",
        )

    print_row("Redis memory", f"{redis.create_client().info()['used_memory'] / 1e6:.0f} MB")
    report_status_duration("all queued")
    with Client(deployment.settings) as client:
        measure_urgent_latency(deployment, client, song_count)
    for worker in measure_noop_workers(deployment, [redis, *other_servers], 1):
        worker.stop()
    workers = measure_noop_workers(deployment, [redis, *other_servers], 2)
    deployment.run("enqueue", "--wait", timeout_seconds=3600)
    for worker in workers:
        worker.stop()
    report_status_duration("all tagged")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("--songs", type=int, default=1_000_000)
    parser.add_argument("--database", nargs="+", default=["postgresql", "sqlite"])
    options = parser.parse_args()
    main(options.tracks, options.songs, options.database)
