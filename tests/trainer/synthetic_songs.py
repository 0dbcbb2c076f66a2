"""Synthetic songs and training helpers for the trainer's tests."""

from dataclasses import replace

import numpy as np

from genretag.shared.manifest import ModelVersion
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.options import TrainingOptions
from genretag.trainer.train import train_model

_letters = np.random.default_rng(0).choice(list("bdfgklmnprstaeiou"), (330, 6))
WORDS = np.array(["".join(word) for word in _letters])


def train_version(songs, **options):
    """Train on `songs` with the `TrainingOptions` in `options`, without publishing."""
    return ModelVersion(
        "v1", "", *train_model(Settings(decoders=1), songs, TrainingOptions(**options))
    )


def remove_audio(songs):
    """Return copies of `songs` without audio."""
    return [replace(song, audio=None) for song in songs]


def generate_songs(song_count, *, signal_rate=0.08, seed=0, language="en", genre_shift=0):
    """Return lyrics-only songs of the genres A, B and C.

    `signal_rate` is the fraction of words drawn from the genre's ten keywords. `genre_shift`
    rotates the assignment of keywords to genres.
    """
    rng, songs = np.random.default_rng(seed), []
    for index in range(song_count):
        genre_word_indices = 10 * ((index + genre_shift) % 3) + rng.integers(10, size=60)
        words = WORDS[
            np.where(rng.random(60) < signal_rate, genre_word_indices, rng.integers(330, size=60))
        ]
        lyrics, artist = " ".join(words), f"{seed} {index % (song_count // 9 * 3)}"
        songs.append(
            Song(f"{seed}-{index}", None, lyrics, ("ABC"[index % 3],), artist, None, language)
        )
    return songs
