"""Timing, input generation and table printing for the benchmarks."""

import os
import platform
import re
import shutil
import subprocess
import time
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path

import psutil

from genretag.shared.readers import read_source
from harness.deployment import write_table

SONGS_PER_ARTIST = 12


def print_machine_info():
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model_name = re.search(r"model name\s*: (.*)", cpuinfo)
    vector_extensions = "AVX-512" if "avx512f" in cpuinfo else "no AVX-512"
    core_count = len(os.sched_getaffinity(0))
    processor = model_name[1] if model_name else platform.machine()
    print(f"{processor}, {core_count} cores, {vector_extensions}")
    print(f"Python {platform.python_version()}, torch {version('torch')}, PyAV {version('av')}\n")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def load_songs(source):
    return list(read_source(str(source), on_error=print))


def write_song_copies(songs, song_count, table_path, *, lyrics=False, locations=None):
    """Write a table of `song_count` new ids that cycle through `songs`, and return its path.

    The catalog has no result or embedding for a new id, so every copy is decoded.
    `locations` replaces the songs' audio locations.
    """
    locations = locations or [song.audio and song.audio.location for song in songs]
    pairs = islice(cycle(zip(songs, locations, strict=True)), song_count)
    return write_table(
        table_path,
        (
            {
                "id": f"{table_path.stem}-{index}",
                "audio": audio,
                "artist": f"{table_path.stem} {index // SONGS_PER_ARTIST}",
                "lyrics": song.lyrics if lyrics else "",
            }
            for index, (song, audio) in enumerate(pairs)
        ),
    )


def time_call(function, *arguments, **options):
    """Return the wall-clock seconds of one call of `function`."""
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def measure_tagging_rate(deployment, table_path, song_count):
    """Return the songs per second of an `enqueue --wait` process. A worker must be running."""
    deployment.run("import", table_path)
    initial_status = deployment.read_status()
    seconds = time_call(deployment.run, "enqueue", "--wait", timeout_seconds=3600)
    final_status = deployment.read_status()
    assert (final_status["songs"] - final_status["pending"]) - (
        initial_status["songs"] - initial_status["pending"]
    ) == song_count
    return song_count / seconds


def get_cpu_seconds(server):
    """Return the CPU time of `server`, a `Server` or a `Service`, and of its children."""
    process = psutil.Process(server.process.pid)
    return sum(process.cpu_times()[:4]) + sum(
        sum(child.cpu_times()[:2]) for child in process.children()
    )


def measure_command(deployment, *arguments):
    """Run `genretag` with `arguments`. Return its seconds and its peak memory in MB."""
    start_time = time.perf_counter()
    command = [shutil.which("genretag", path=deployment.environment["PATH"]), *map(str, arguments)]
    process = subprocess.Popen(
        command, env=deployment.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak_bytes, status_path = 0, Path(f"/proc/{process.pid}/status")
    while process.poll() is None:
        match = re.search(r"VmHWM:\s*(\d+)", status_path.read_text())
        peak_bytes = max(peak_bytes, int(match[1]) * 1024 if match else 0)
        time.sleep(0.02)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start_time, peak_bytes / 1e6
