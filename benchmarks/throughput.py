"""Songs per second through each interface, against Essentia, in one run.

python -m benchmarks.throughput TRACKS TRAINING_TABLE GRAPH [--peer .peer]

TRACKS is a source of whole songs with lyrics, and GRAPH is Essentia's `msd-musicnn-1.pb`. A
shared host's speed drifts, so each row is compared with Essentia's passes just before and after it.
"""

import argparse
import os
import tempfile
from itertools import chain
from pathlib import Path
from statistics import harmonic_mean

import httpx

from benchmarks.common import (
    load_songs,
    measure_tagging_rate,
    print_machine_info,
    print_row,
    time_call,
    write_song_copies,
)
from benchmarks.peer import start_peer
from genretag.worker import Tagger
from harness.deployment import Deployment
from harness.servers import Redis, wait_until

SONG_COUNT, WHOLE_TRACK_COUNT, WARM_UP_SONG_COUNT = 600, 144, 64
ROUND_COUNT = 3


def start_warm_worker(deployment, songs, *command_prefix):
    worker = deployment.start(*command_prefix, "genretag", "worker")
    measure_tagging_rate(
        deployment,
        write_song_copies(
            songs, WARM_UP_SONG_COUNT, deployment.home / f"{worker.port}.csv", lyrics=True
        ),
        WARM_UP_SONG_COUNT,
    )
    return worker


def measure_worker_rates(deployment, songs, training_table):
    recipes = {"`default` with lyrics": ["train", training_table], "starter": ["models", "starter"]}
    for index, (recipe, publish_arguments) in enumerate(recipes.items()):
        deployment.run(*publish_arguments, "--promote", "--force")
        worker = start_warm_worker(deployment, songs)
        for round_index in range(ROUND_COUNT):
            path = deployment.home / f"worker{index}-{round_index}.csv"
            table = write_song_copies(songs, SONG_COUNT, path, lyrics=not index)
            rate = measure_tagging_rate(deployment, table, SONG_COUNT)
            gigabytes = worker.get_memory_bytes() / 1e9
            yield f"Worker, {recipe}, `enqueue` to rows written ({gigabytes:.1f} GB)", rate
        if recipe == "starter":
            yield "Worker, songs added and read over HTTP", measure_http_rate(deployment, songs)
        worker.stop()


def measure_http_rate(deployment, songs, song_count=500):
    client = httpx.Client(base_url=deployment.serve("--root", songs[0].audio.root), timeout=60)
    rows = [
        {"id": f"http-{i}", "audio": songs[i % len(songs)].audio.location}
        for i in range(song_count)
    ]

    expected_count = deployment.read_status()["songs"] + song_count

    def is_finished():
        status = client.get("/api/status").json()  # cached, so it can predate the new songs
        return status["songs"] == expected_count and not status["pending"]

    def add_and_read_songs():
        client.post("/api/songs", json={"songs": rows}).raise_for_status()
        wait_until(is_finished, "the songs", 600, 0.5)
        response = client.get("/api/songs", params={"id": [row["id"] for row in rows]}).json()
        assert [song["status"] != "pending" for song in response["songs"]] == [True] * song_count

    seconds = time_call(add_and_read_songs)
    deployment.services[-1].stop()
    return song_count / seconds


def measure_local_rates(deployment, songs):
    table = write_song_copies(songs, SONG_COUNT, deployment.home / "run.csv")
    paths = [song.audio.location for song in songs]
    yield (
        "`run`, start-up included",
        SONG_COUNT / time_call(deployment.run, "run", table, timeout_seconds=600),
    )
    yield (
        "`tag`, start-up included",
        SONG_COUNT / time_call(deployment.run, "tag", table, timeout_seconds=600),
    )
    table = write_song_copies(songs, WHOLE_TRACK_COUNT, deployment.home / "whole.csv")
    for _ in range(ROUND_COUNT):
        seconds = time_call(deployment.run, "tag", table, "--whole-track")
        yield "`tag --whole-track`, start-up included", WHOLE_TRACK_COUNT / seconds
    with Tagger(settings=deployment.settings) as tagger:
        list(tagger.tag_all(paths))
        yield "`Tagger.tag_all`", 60 * len(paths) / time_call(list, tagger.tag_all(paths * 60))
        yield (
            "`Tagger.tag`, one at a time",
            10 * len(paths) / time_call(list, map(tagger.tag, paths * 10)),
        )


def measure_single_core_workers(deployment, songs):
    """Yield the rates of one and of two pinned workers. The servers share their cores."""
    for worker_count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], start=1):
        start_warm_worker(deployment, songs, "taskset", "--cpu-list", core)
        table = write_song_copies(
            songs, worker_count * SONG_COUNT // 2, deployment.home / f"cores{worker_count}.csv"
        )
        yield measure_tagging_rate(deployment, table, worker_count * SONG_COUNT // 2)


def main(tracks, training_table, graph, peer):
    print_machine_info()
    songs = load_songs(tracks)
    paths = [song.audio.location for song in songs]
    print_row("Interface", "Songs/s", "Essentia", "Ratio")
    with (
        start_peer(peer, graph, paths) as measure_peer_rate,
        Redis() as redis,
        tempfile.TemporaryDirectory() as home,
        Deployment(home, broker_url=redis.url) as deployment,
    ):
        peer_rates = [measure_peer_rate()]
        for label, rate in chain(
            measure_worker_rates(deployment, songs, training_table),
            measure_local_rates(deployment, songs),
        ):
            peer_rates.append(measure_peer_rate())
            peer_rate = harmonic_mean(peer_rates[-2:])
            print_row(label, f"{rate:.1f}", f"{peer_rate:.2f}", f"{rate / peer_rate:.1f}x")
        one_worker_rate, two_worker_rate = measure_single_core_workers(deployment, songs)
        print(
            f"\nA one-core worker: {one_worker_rate:.1f} songs/s. "
            f"Two: {two_worker_rate:.1f}, or {two_worker_rate / one_worker_rate:.2f}x."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("training_table")
    parser.add_argument("graph")
    parser.add_argument("--peer", type=Path, default=Path(".peer"))
    main(**vars(parser.parse_args()))
