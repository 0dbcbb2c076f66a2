"""A worker on PostgreSQL and Redis: S3 latency, retagging, recovery and memory.

python -m benchmarks.fleet TRACKS TRAINING_TABLE [--parts s3 retag recovery memory]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.common import (
    get_cpu_seconds,
    load_songs,
    measure_tagging_rate,
    print_machine_info,
    print_row,
    time_call,
    write_song_copies,
)
from benchmarks.formats import FORMATS, transcode_track
from genretag.shared.catalog import JobState
from genretag.shared.catalog.jobs import count_active_jobs
from genretag.shared.catalog.results import count_results
from genretag.shared.catalog.schema import jobs
from genretag.worker import Client
from harness.deployment import Deployment
from harness.latency_proxy import LatencyProxy
from harness.servers import HOST, S3, Postgres, Redis, wait_until

SONG_COUNT = 800
S3_ROUND_COUNT, S3_SONG_COUNT = 3, 400


def measure_s3_latency(deployment, client, songs):
    paths = [song.audio.location for song in songs]
    flac_paths = [transcode_track(path, deployment.home, *FORMATS["FLAC"]) for path in paths]
    with S3() as server:
        proxy = LatencyProxy(server.port, 0.03)
        deployment.environment |= server.environment | {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{proxy.port}"
        }
        worker = deployment.start("worker")

        def measure_run(name, locations, song_count=S3_SONG_COUNT):
            """Return the seconds per song: elapsed, and of the worker's and the servers' CPU."""
            table = deployment.home / f"{name}.csv"
            deployment.run(
                "import", write_song_copies(songs, song_count, table, locations=locations)
            )
            proxy.request_count = proxy.response_bytes = 0
            initial_clocks = read_clocks()
            deployment.run("enqueue", "--wait")
            return (read_clocks() - initial_clocks) / song_count

        def read_clocks():
            server_seconds = get_cpu_seconds(server) + time.process_time()
            return np.array([time.perf_counter(), get_cpu_seconds(worker), server_seconds])

        for label, files in (("MP3", paths), ("FLAC", flac_paths)):
            urls = [server.put_object(Path(file).name, Path(file).read_bytes()) for file in files]
            measure_run(f"warm-up {label}", urls, 32)
            rounds = [  # alternated, because a shared host's speed drifts
                (measure_run(f"local {label} {i}", files), measure_run(f"remote {label} {i}", urls))
                for i in range(S3_ROUND_COUNT)
            ]
            (local_seconds, local_cpu, _), (seconds, remote_cpu, server_cpu) = np.mean(rounds, 0)
            own_seconds = seconds - server_cpu / len(os.sched_getaffinity(0))
            mean_bytes = np.mean([Path(file).stat().st_size for file in files])
            print_row(
                f"{label} in S3, with 30 ms added to each request",
                f"{1 / seconds:.1f} songs/s against {1 / local_seconds:.1f} from disk: "
                f"{local_seconds / seconds:.0%}, or {local_seconds / own_seconds:.0%} without the "
                f"{1000 * server_cpu:.0f} ms of CPU that the server and the proxy take",
                f"the worker takes {1000 * remote_cpu:.0f} ms against {1000 * local_cpu:.0f}",
                f"{proxy.request_count / S3_SONG_COUNT:.1f} requests and "
                f"{proxy.response_bytes / S3_SONG_COUNT / mean_bytes:.0%} of the bytes per song",
            )
        assert deployment.read_status()["failed"] == 0
        worker.stop()


def measure_retagging(deployment, client, songs):
    """Measure retagging from stored embeddings. Lyrics are preprocessed again."""
    deployment.run("models", "promote", "v2", "--force")
    worker = deployment.start("worker")
    audio_rate = measure_tagging_rate(
        deployment,
        write_song_copies(songs, SONG_COUNT, deployment.home / "retag.csv", lyrics=True),
        SONG_COUNT,
    )
    decode_count = worker.get_metric("genretag_stage_seconds_count", stage="decode")
    song_ids = [f"retag-{i}" for i in range(SONG_COUNT)]
    for version in ("v1", "v2"):
        deployment.run("models", "promote", version, "--force")
        wait_until(
            lambda expected=version: worker.get_metric("genretag_model_info", version=expected),
            version,
        )
        rate = SONG_COUNT / time_call(deployment.run, "enqueue", *song_ids, "--wait")
        assert worker.get_metric("genretag_stage_seconds_count", stage="decode") == decode_count
        recipe = client.registry.read_metadata(version).manifest.recipe
        print_row(
            f"Retagging from stored embeddings, to {recipe}",
            f"{rate:.0f} songs/s against {audio_rate:.1f} from audio: {rate / audio_rate:.0f}x",
        )
    worker.stop()


def measure_recovery(deployment, client, songs):
    """Measure recovery at the default lease, under a backlog that outlasts it."""
    killed_worker = deployment.start("worker")
    deployment.run("import", write_song_copies(songs, 10_000, deployment.home / "backlog.csv"))
    initial_result_count = count_results(client.catalog)
    client.enqueue()
    wait_until(lambda: count_results(client.catalog) > initial_result_count, "a first chunk")
    time.sleep(0.5)
    killed_worker.kill()
    kill_time = time.perf_counter()
    leased_songs = [
        number
        for (number,) in client.catalog.fetch_rows(
            select(jobs.c.song).where(jobs.c.state == JobState.RUNNING)
        )
    ]
    replacement_worker, recovery_seconds = deployment.start("worker"), []
    for remaining_count in (len(leased_songs) - 1, 0):
        wait_until(
            lambda limit=remaining_count: count_active_jobs(client.catalog, leased_songs) <= limit,
            "the killed worker's songs",
            300,
            0.2,
        )
        recovery_seconds.append(time.perf_counter() - kill_time)
    assert count_active_jobs(client.catalog)
    lease_seconds = deployment.settings.lease_seconds
    print_row(
        f"A killed worker's {len(leased_songs)} songs, lease {lease_seconds:.0f} s",
        f"the first is written {recovery_seconds[0]:.0f} s after the kill, "
        f"the last {recovery_seconds[1]:.0f} s",
    )
    client.cancel()
    replacement_worker.stop()


def measure_memory_growth(deployment, client, songs):
    deployment.run("models", "promote", "v2", "--force")
    deployment.run(
        "import", write_song_copies(songs, 20_500, deployment.home / "many.csv", lyrics=True)
    )
    worker, megabytes = deployment.start("worker"), {}
    client.enqueue([f"many-{i}" for i in range(20_500)])
    for song_count in (2000, 20_000):
        wait_until(
            lambda expected=song_count: worker.get_metric("genretag_songs_total") >= expected,
            "songs",
            3600,
            1,
        )
        megabytes[song_count] = (
            sum(time.sleep(0.2) or worker.get_memory_bytes() for _ in range(10)) / 10 / 1e6
        )
    print_row(
        "Worker's memory, children included",
        f"{megabytes[2000]:.0f} MB after 2,000 songs, {megabytes[20_000]:.0f} MB after 20,000: "
        f"{megabytes[20_000] / megabytes[2000] - 1:+.1%}",
    )
    worker.stop()


PARTS = {
    "s3": measure_s3_latency,
    "retag": measure_retagging,
    "recovery": measure_recovery,
    "memory": measure_memory_growth,
}


def main(tracks, training_table, parts):
    print_machine_info()
    with (
        Redis() as redis,
        Postgres() as postgres,
        tempfile.TemporaryDirectory() as home,
        Deployment(
            home, broker_url=redis.url, catalog_url=postgres.create_database()
        ) as deployment,
        Client(deployment.settings) as client,
    ):
        deployment.run("models", "starter", "--promote")
        if {"retag", "memory"} & set(parts):
            deployment.run("train", training_table)
        for part in parts:
            PARTS[part](deployment, client, load_songs(tracks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("training_table")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    main(**vars(parser.parse_args()))
