"""Writes the sample catalog: `python -m genretag.shared.sample.generate DIRECTORY`."""

import csv
import random
import sys
import tomllib
from contextlib import suppress
from importlib import resources
from itertools import product
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from genretag.shared.sample.synthesis import STYLES, synthesize_audio

SAMPLE_RATE = 22050
ARTISTS_PER_GENRE, SONGS_PER_ARTIST = 4, 2


def write_audio(
    path: Path,
    samples: NDArray[np.float32],
    sr: int = SAMPLE_RATE,
    *,
    codec: str = "mp3",
    layout: str = "mono",
) -> Path:
    """Encode `samples`, 1-D or (channels, samples), in the container that `path`'s suffix names."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=sr, layout=layout)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = sr, 0
        container.mux(stream.encode(frame))
        flush_encoder(container, stream)
    return path


def flush_encoder(container: av.container.OutputContainer, stream: av.AudioStream) -> None:
    """Flush `stream`. At 128 kbit/s or more, PyAV 19.2's MP3 encoder fails on its last frames."""
    with suppress(av.error.MemoryError):
        container.mux(stream.encode(None))


def generate_sample_catalog(directory: Path, seconds: float = 9) -> None:
    """Write `audio/`, the labelled `train.csv`, and `new.csv` with one unseen artist per genre."""
    (directory / "audio").mkdir(parents=True, exist_ok=True)
    lyrics_by_genre = tomllib.loads(
        (resources.files(__package__) / "lyrics.toml").read_text("utf-8")
    )
    tables: dict[str, list[dict[str, str]]] = {"train.csv": [], "new.csv": []}
    for seed, (genre, artist, song_index) in enumerate(
        product(STYLES, range(ARTISTS_PER_GENRE), range(SONGS_PER_ARTIST))
    ):
        song_id = f"{genre.lower().replace(' ', '-')}-{artist + 1}{'ab'[song_index]}"
        write_audio(
            directory / "audio" / f"{song_id}.mp3",
            synthesize_audio(genre, seed, seconds, SAMPLE_RATE),
        )
        lines = random.Random(seed).sample(lyrics_by_genre[genre]["lines"], 5)
        song = {
            "id": song_id,
            "audio": f"audio/{song_id}.mp3",
            "artist": f"Synthetic {genre} {artist + 1}",
            "title": lines[0],
            "lyrics": "\n".join(lines),
        }
        if artist < ARTISTS_PER_GENRE - 1:
            tables["train.csv"].append(
                song | {"language": lyrics_by_genre[genre]["language"], "genres": genre}
            )
        else:
            tables["new.csv"].append(song)
    for name, songs in tables.items():
        with (directory / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(songs[0]))
            writer.writeheader()
            writer.writerows(songs)


if __name__ == "__main__":
    generate_sample_catalog(Path(sys.argv[1]))
    print(f"Wrote a sample catalog to {sys.argv[1]}. Its audio and lyrics are synthetic.")
