"""A worker's throughput from files through Redis to rows, against what the host can decode.

python -m benchmarks.gpu_worker TRACKS TRAINING [RECIPE...] [--noop-network] [--seconds N]

TRACKS is a source of whole songs. `default` is trained on the table TRAINING and is given its
lyrics; the other recipes have random weights and generated lyrics. The worker uses the GPU if there
is one. With --noop-network it runs on the CPU with no audio network and with full batches of a
GPU's size, which shows on any host what a song costs the main process of a busy GPU worker.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from unittest.mock import patch

import psutil
import torch

from benchmarks.common import (
    load_songs,
    measure_tagging_rate,
    print_machine_info,
    print_row,
    write_song_copies,
)
from benchmarks.decoding import measure_decode_rate
from genretag.shared.decoding.connection import DECODER_ENVIRONMENT
from genretag.shared.inference.model import Model
from genretag.shared.models import Registry
from harness.deployment import Deployment
from harness.random_model import build_random_version, generate_lyrics
from harness.servers import Redis

CORE_COUNT = len(os.sched_getaffinity(0))
DECODE_SECONDS, IDLE_SECONDS = 4, 3


def publish_version(deployment, recipe, training_table):
    """Promote a version of `recipe`. Return it, and lyrics that its vocabulary covers."""
    registry = Registry(deployment.settings.models_url)
    if recipe == "default":
        deployment.run("train", training_table, "--promote", "--force", timeout_seconds=900)
        lyrics = [song.lyrics for song in load_songs(training_table) if song.language == "en"]
    else:
        version = build_random_version(recipe)
        registry.promote_version(
            registry.fetch_version(registry.publish_version(version.manifest, version.files))
        )
        lyrics = [generate_lyrics(seed) for seed in range(60)]
    return registry.fetch_version("production"), lyrics


def measure_decode_limit(songs, preprocessing_by_encoder):
    """Return the songs per second of preprocessing alone, with one process on each core."""
    with (
        patch.dict(os.environ, DECODER_ENVIRONMENT),
        ProcessPoolExecutor(CORE_COUNT, multiprocessing.get_context("spawn")) as executor,
        multiprocessing.Manager() as manager,
    ):
        arguments = songs, preprocessing_by_encoder, manager.Barrier(CORE_COUNT), DECODE_SECONDS
        futures = [executor.submit(measure_decode_rate, *arguments) for _ in range(CORE_COUNT)]
        return sum(future.result() for future in futures)


def measure_worker(deployment, command, songs, song_count):
    """Return songs per second, and the main process's CPU seconds per song and per idle second."""
    worker = deployment.start(*command)
    process, warm_up_count = psutil.Process(worker.process.pid), max(64, song_count // 10)

    def tag_copies(count):
        table = write_song_copies(
            songs, count, deployment.home / f"{worker.port}-{count}.csv", lyrics=True
        )
        return measure_tagging_rate(deployment, table, count)

    def read_clocks():
        return sum(process.cpu_times()[:2]), time.monotonic()

    tag_copies(warm_up_count)
    idle_start_cpu, idle_start_time = read_clocks()
    time.sleep(IDLE_SECONDS)
    start_cpu, start_time = read_clocks()
    rate = tag_copies(song_count)
    end_cpu, end_time = read_clocks()
    assert worker.get_metric("genretag_songs_total", outcome="tagged") > 0.9 * song_count, (
        worker.log
    )
    worker.stop()
    idle_load = (start_cpu - idle_start_cpu) / (start_time - idle_start_time)
    busy_cpu = end_cpu - start_cpu - idle_load * (end_time - start_time)
    return rate, busy_cpu / song_count, idle_load


def main(tracks, training_table, recipes, noop_network, seconds):
    print_machine_info()
    has_gpu = torch.cuda.is_available() and not noop_network
    print(f"{torch.cuda.get_device_name() if has_gpu else 'No GPU is used'}\n")
    command = ["worker"]
    if noop_network:
        command = [sys.executable, "-m", "benchmarks.noop_network", "worker"]
    print_row("Recipe", "Decoding alone", "Worker", "Ratio", "Main process: per song; when idle")
    with (
        Redis() as redis,
        tempfile.TemporaryDirectory() as home,
        Deployment(home, broker_url=redis.url) as deployment,
    ):
        for recipe in recipes or ["default"]:
            version, lyrics = publish_version(deployment, recipe, training_table)
            preprocessing_by_encoder = Model(version, torch.device("cpu")).preprocessing_by_encoder
            songs = [
                replace(song, lyrics=text, language=None)
                for song, text in zip(cycle(load_songs(tracks)), lyrics[:60])
            ]
            limit = measure_decode_limit(songs, preprocessing_by_encoder)
            song_count = min(round(seconds * limit), 2000 * seconds)
            rate, song_seconds, idle_load = measure_worker(deployment, command, songs, song_count)
            load = f"{1000 * song_seconds:.2f} ms; {idle_load:.1%} of a core"
            print_row(f"`{recipe}`", f"{limit:,.0f}", f"{rate:,.0f}", f"{rate / limit:.0%}", load)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("training_table")
    parser.add_argument("recipes", nargs="*")
    parser.add_argument("--noop-network", action="store_true")
    parser.add_argument("--seconds", type=int, default=30, help="the length of each measurement")
    main(**vars(parser.parse_args()))
