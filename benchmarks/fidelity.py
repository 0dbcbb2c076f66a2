"""The starter's scores on excerpts against whole tracks, and their sensitivity to gain.

python -m benchmarks.fidelity TRACKS...
"""

import sys
import tempfile
from pathlib import Path

import librosa
import numpy as np
import soundfile

from benchmarks.common import load_songs, print_row
from genretag.worker import Tagger


def compute_scores(tagger, paths):
    return np.array([list(result.scores.values()) for result in tagger.tag_all(paths)])


def write_gain_variants(paths, directory):
    """Yield two copies of each file, 20 dB apart. Both are WAV, so only the gain differs."""
    for index, path in enumerate(paths):
        samples, sr = librosa.load(path, sr=None, mono=False)
        for gain in (0.5, 0.05):
            soundfile.write(
                directory / f"{index} {gain}.wav", gain * samples.T, sr, subtype="PCM_16"
            )
            yield directory / f"{index} {gain}.wav"


def main(sources):
    print_row(
        "Source",
        "Tracks",
        "Mean cosine",
        "Lowest",
        "Top genre in the whole track's top two",
        "Same top genre 20 dB quieter",
    )
    with (
        Tagger("starter") as excerpt_tagger,
        Tagger("starter", whole_track=True) as whole_track_tagger,
    ):
        for source in sources:
            paths = [song.audio.location for song in load_songs(source) if song.audio]
            excerpt_scores = compute_scores(excerpt_tagger, paths)
            whole_track_scores = compute_scores(whole_track_tagger, paths)
            with tempfile.TemporaryDirectory() as directory:
                top_genres = compute_scores(
                    excerpt_tagger, write_gain_variants(paths, Path(directory))
                ).argmax(1)
            cosine = (
                (excerpt_scores * whole_track_scores).sum(1)
                / np.linalg.norm(excerpt_scores, axis=1)
                / np.linalg.norm(whole_track_scores, axis=1)
            )
            is_in_top_two = (
                np.argsort(-whole_track_scores)[:, :2] == excerpt_scores.argmax(1)[:, None]
            ).any(1)
            is_gain_invariant = top_genres[::2] == top_genres[1::2]
            print_row(
                Path(source).name,
                len(paths),
                f"{cosine.mean():.3f}",
                f"{cosine.min():.3f}",
                is_in_top_two.sum(),
                is_gain_invariant.sum(),
            )


if __name__ == "__main__":
    main(sys.argv[1:])
