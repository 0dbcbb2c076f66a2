"""The trainer's peak memory and cache size by the number of songs.

python -m benchmarks.training LYRICS [COUNT...]

Each generated song consists of random lines from one genre of the labelled table LYRICS.
"""

import random
import sys
import tempfile
from collections import defaultdict

from benchmarks.common import load_songs, measure_command, print_machine_info, print_row
from harness.deployment import Deployment, write_table

LINE_COUNT = 30


def main(source, *song_counts):
    print_machine_info()
    lines_by_genre, rng = defaultdict(list), random.Random(0)
    for song in load_songs(source):
        lines_by_genre[song.labels[0]] += (song.lyrics or "").splitlines()
    genres = list(lines_by_genre)

    def generate_row(index):
        genre = genres[index // 10 % len(genres)]
        lyrics = "\n".join(rng.choices(lines_by_genre[genre], k=LINE_COUNT))
        return {"id": index, "artist": index // 10, "genres": genre, "lyrics": lyrics}

    print_row("Songs", "Peak memory", "Cache")
    for song_count in map(int, song_counts or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as home, Deployment(home) as deployment:
            table = write_table(deployment.home / "songs.csv", map(generate_row, range(song_count)))
            _, megabytes = measure_command(deployment, "train", table)
            cache_bytes = sum(
                file.stat().st_size for file in deployment.settings.cache_directory.glob("*.db")
            )
            print_row(f"{song_count:,}", f"{megabytes:,.0f} MB", f"{cache_bytes / 1e9:.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
