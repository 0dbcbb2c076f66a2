"""Songs per second from lyrics alone, with `default`, through each interface.

python -m benchmarks.lyrics SET...

Each SET is a directory with a train.csv and a test.csv. Every song's language is detected.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import (
    load_songs,
    measure_tagging_rate,
    print_machine_info,
    print_row,
    time_call,
    write_song_copies,
)
from genretag.worker import Tagger
from harness.deployment import Deployment
from harness.servers import Redis

SONG_COUNT, WARM_UP_SONG_COUNT = 20_000, 200


def measure_interface_rates(deployment, dataset_directory):
    deployment.run("train", dataset_directory / "train.csv", "--promote")
    songs = load_songs(dataset_directory / "test.csv")
    warm_up_table, table = (
        write_song_copies(songs, count, deployment.home / f"{count}.csv", lyrics=True)
        for count in (WARM_UP_SONG_COUNT, SONG_COUNT)
    )
    worker = deployment.start("worker")
    measure_tagging_rate(deployment, warm_up_table, WARM_UP_SONG_COUNT)
    yield measure_tagging_rate(deployment, table, SONG_COUNT)
    worker.stop()
    yield SONG_COUNT / time_call(deployment.run, "tag", table, "--format", "jsonl")
    with Tagger(settings=deployment.settings) as tagger:
        list(tagger.tag_all(warm_up_table))
        yield SONG_COUNT / time_call(lambda: sum(1 for _ in tagger.tag_all(table)))


def main(dataset_directories):
    print_machine_info()
    print_row("Lyrics", "Worker", "`tag`, start-up included", "`Tagger.tag_all`")
    for dataset_directory in map(Path, dataset_directories):
        with (
            Redis() as redis,
            tempfile.TemporaryDirectory() as home,
            Deployment(home, broker_url=redis.url) as deployment,
        ):
            print_row(
                f"`{dataset_directory.name}`",
                *(
                    f"{rate:,.0f}"
                    for rate in measure_interface_rates(deployment, dataset_directory)
                ),
            )


if __name__ == "__main__":
    main(sys.argv[1:])
