"""The duration of each command's process, on one song and on a catalog of 2,000.

python -m benchmarks.commands TRACKS SET

SET is a directory with a train.csv and a test.csv. `benchmarks.throughput` measures bulk tagging.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import httpx

from benchmarks.common import (
    load_songs,
    print_machine_info,
    print_row,
    time_call,
    write_song_copies,
)
from harness.deployment import Deployment
from harness.servers import Redis

SONG_COUNT = 2000


def report_duration(deployment, *command, label=None, repeat_count=3):
    seconds = statistics.median(
        time_call(deployment.run, *command, timeout_seconds=600) for _ in range(repeat_count)
    )
    print_row(label or f"`{' '.join(command)}`", f"{seconds:.{1 + (seconds < 1)}f} s")


def measure_single_song_commands(deployment, song):
    report_duration(deployment, "--help")
    report_duration(
        deployment, "tag", song.audio.location, label="`tag` of one MP3, with the starter"
    )
    report_duration(deployment, "taggram", song.audio.location, label="`taggram` of one MP3")
    report_duration(
        deployment, "run", song.audio.location, label="`run` of one MP3", repeat_count=1
    )
    report_duration(deployment, "models", "starter", "--promote", repeat_count=1)


def measure_training_commands(deployment, dataset_directory):
    for label, repeat_count in (("`train`", 1), ("`train` again, with features cached", 3)):
        report_duration(
            deployment,
            "train",
            dataset_directory / "train.csv",
            label=label,
            repeat_count=repeat_count,
        )
    evaluate_arguments = "evaluate", dataset_directory / "test.csv", "--model", "v2"
    report_duration(deployment, *evaluate_arguments, label="`evaluate`", repeat_count=1)
    report_duration(
        deployment,
        *evaluate_arguments,
        "--report",
        deployment.home / "r.html",
        label="`evaluate --report`",
        repeat_count=1,
    )


def measure_catalog_commands(deployment, songs):
    single_song_table = write_song_copies(songs, 1, deployment.home / "one.csv", lyrics=True)
    report_duration(
        deployment,
        "tag",
        single_song_table,
        "--model",
        "v2",
        label="`tag` of one MP3 and its lyrics, with `default`",
    )
    table = write_song_copies(songs, SONG_COUNT, deployment.home / "many.csv", lyrics=True)
    report_duration(
        deployment, "import", table, label=f"`import` of {SONG_COUNT:,} songs", repeat_count=1
    )
    report_duration(deployment, "enqueue", repeat_count=1)
    worker = deployment.start("worker")
    deployment.run("enqueue", "--wait", timeout_seconds=600)
    report_duration(deployment, "enqueue", "many-1", "--wait", label="`enqueue ID --wait`")
    for command in ("status", "export", "genres", "retry", "cancel", "doctor", "models list"):
        report_duration(deployment, *command.split())
    report_duration(deployment, "models", "diff", "v1", "v2", repeat_count=1)
    report_duration(deployment, "models", "promote", "v2", "--force", repeat_count=1)
    report_duration(deployment, "enqueue", "--stale", "--wait", repeat_count=1)
    worker.stop()
    report_duration(deployment, "models", "rollback", repeat_count=1)
    report_duration(deployment, "remove", "many-1", label="`remove ID`", repeat_count=1)


def measure_uploads(deployment, song):
    client = httpx.Client(base_url=deployment.serve(), timeout=60)
    upload = {"audio": Path(song.audio.location).read_bytes()}
    for label in ("The Try page's first upload", "The next upload, taggram included"):
        seconds = time_call(lambda: client.post("/api/try", files=upload).raise_for_status())
        print_row(label, f"{seconds:.1f} s")


def main(tracks, dataset_directory):
    print_machine_info()
    songs = load_songs(tracks)
    with (
        Redis() as redis,
        tempfile.TemporaryDirectory() as home,
        Deployment(home, broker_url=redis.url) as deployment,
    ):
        measure_single_song_commands(deployment, songs[0])
        measure_training_commands(deployment, Path(dataset_directory))
        measure_catalog_commands(deployment, songs)
        measure_uploads(deployment, songs[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
