"""The time of `train` on catalog songs with stored embeddings, and its growth with the genres.

python -m benchmarks.retraining catalog [SONG_COUNT]    audio only, then with lyrics
python -m benchmarks.retraining genres [GENRE_COUNT...]  on 1,500 songs with lyrics

The songs are synthetic. Their audio files do not exist, so training fails if it reads one.
"""

import resource
import sys
import tempfile

from benchmarks.common import measure_command, print_machine_info, print_row
from genretag.shared.catalog import Catalog
from harness.deployment import Deployment
from harness.embedded_catalog import generate_embedded_songs, import_with_embeddings


def get_child_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_training(song_count, genre_count, word_count):
    with tempfile.TemporaryDirectory() as home, Deployment(home) as deployment:
        settings = deployment.settings
        songs = generate_embedded_songs(settings, song_count, genre_count, word_count=word_count)
        with Catalog(settings.catalog_url) as catalog:
            import_with_embeddings(catalog, songs)
        initial_cpu_seconds = get_child_cpu_seconds()
        seconds, megabytes = measure_command(deployment, "train")
    print_row(
        f"{song_count:,}",
        genre_count,
        "audio and lyrics" if word_count else "audio",
        f"{seconds:.1f} s",
        f"{get_child_cpu_seconds() - initial_cpu_seconds:.1f} s",
        f"{megabytes:,.0f} MB",
    )


def main(mode="catalog", *counts):
    print_machine_info()
    print_row("Songs", "Genres", "Inputs", "Time", "CPU time", "Peak memory")
    if mode == "catalog":
        for word_count in (0, 200):
            measure_training(int(counts[0]) if counts else 20_000, 20, word_count)
    else:
        for genre_count in map(int, counts or (50, 500)):
            measure_training(1500, genre_count, 200)


if __name__ == "__main__":
    main(*sys.argv[1:])
