"""The error of served scores against the float32 reference, with fully trained versions.

python -m benchmarks.precision DATA WORK

WORK is the cache that `benchmarks.results` wrote. Half precision is emulated where the CPU lacks
it. That reproduces the rounding of a GPU or a bfloat16 CPU, but not their speed.
"""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
import transformers

from benchmarks.common import print_row
from benchmarks.result_cache import ResultCache
from genretag.shared.decoding.preprocessing import preprocess_song
from genretag.shared.encoders import base
from genretag.shared.inference.model import Model
from genretag.shared.models import Registry
from genretag.shared.networks import spectro_cnn
from genretag.shared.networks.filters import apply_reference_filters
from genretag.shared.preprocessing_specs import DecodeJob
from harness.reference_model import build_reference_model, score_individually

CPU = torch.device("cpu")
# The dataset, the result's name in `benchmarks.results`, and the served and emulated song counts.
CASES = [
    ("songs", "default", 40, 20),
    ("songs", "musicnn", 20, 10),
    ("songs", "combined", 40, 8),
    ("songs", "accurate", 40, 8),
    ("lyrics-en", "distilgpt2 tokens=24 epochs=1 loss=larger", 200, 32),
]


def format_max_error(model, songs, expected):
    scores = [song.scores for song in model.score_batch(copy_inputs(songs))]
    return f"{np.abs(np.subtract(scores, expected[: len(songs)])).max():.4f} of {len(songs)}"


def copy_inputs(songs):
    return [replace(song, inputs=dict(song.inputs), embeddings={}) for song in songs]


def transpose_weight_storage(model):
    """Store GPT-2's matrices column-major, so that the emulation takes seconds, not minutes."""
    for layer in (layer for encoder in model.encoders.values() for layer in encoder.modules()):
        if isinstance(layer, transformers.Conv1D):
            layer.weight.data = layer.weight.data.T.contiguous().T
    return model


def apply_filters_directly(filters, x):
    """Apply `filters` by direct convolution, as on a GPU."""
    return apply_reference_filters(x, filters.weight[:, 0])


def main():
    result_cache = ResultCache(__doc__)
    print_row("Recipe", "As served here", "In half precision")
    for dataset_name, result_name, song_count, emulated_count in CASES:
        if not (result := result_cache.get_result(f"test {dataset_name} {result_name}")):
            continue
        version = Registry(result_cache.settings.models_url).fetch_version(result["model"])
        model, songs = Model(version, CPU), result_cache.load_split(dataset_name, "test")
        jobs = (
            DecodeJob(song.audio, song.lyrics, None, model.preprocessing_by_encoder)
            for song in songs[:: len(songs) // song_count]
        )
        songs = [preprocess_song(job, nullcontext(), lambda: None) for job in jobs]
        songs = [song for song in songs if model.generalist.select_modality(song)][:song_count]
        expected = score_individually(build_reference_model(version, CPU), copy_inputs(songs))
        served_error = format_max_error(model, songs, expected)
        with (
            patch.object(base, "supports_dtype", lambda *_: True),
            patch.object(spectro_cnn.Filters, "forward", apply_filters_directly),
        ):
            half_error = format_max_error(
                transpose_weight_storage(Model(version, CPU)), songs[:emulated_count], expected
            )
        print_row(f"`{version.manifest.recipe}`", served_error, half_error)


if __name__ == "__main__":
    main()
