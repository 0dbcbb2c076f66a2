"""Model versions with random weights, and generated inputs. Needs no download or server."""

import numpy as np
import torch

from genretag.shared.inference.model import Model
from genretag.shared.lyrics.ngrams import count_ngrams
from genretag.shared.manifest import MODALITIES, DecisionRule, Manifest, ModelVersion
from genretag.shared.models.serialization import bundle_version
from genretag.shared.networks.head import Head
from genretag.shared.preprocessing_specs import ExcerptSpec, FeaturizedNgrams, PreprocessedSong
from genretag.shared.sample.synthesis import STYLES, synthesize_audio
from harness import random_encoders

GENRES = list(STYLES)


def build_linear_probe(width):
    return {"weight": torch.randn(width, len(GENRES)) * 3 / width**0.5}


def build_mlp_probe(width):
    hidden_layer = {"weight1": torch.randn(width, 256) / width**0.5, "bias1": torch.zeros(256)}
    return hidden_layer | build_linear_probe(256)


def build_kernel_probe(width):
    scaling = {"mean": torch.zeros(width), "deviation": torch.ones(width), "unit": torch.ones(1)}
    anchors = torch.nn.functional.normalize(torch.randn(1024, width))
    coefficients = torch.randn(1024, len(GENRES)) / 4
    return scaling | {"anchors": anchors, "coefficients": coefficients, "gamma": torch.tensor(1.0)}


def build_forest_probe(width):
    """Return the tensors of a forest with one tree: a root and two leaves."""
    return {
        "roots": torch.zeros(1, dtype=torch.int32),
        "children": torch.tensor([[1, 2], [1, 1], [2, 2]], dtype=torch.int32),
        "feature": torch.tensor([width - 1, 0, 0], dtype=torch.int32),
        "threshold": torch.zeros(3),
        "shares": torch.rand(3, len(GENRES)).half(),
    }


_DEFAULT_PROBES = {
    "musicnn": build_kernel_probe,
    "ngrams": build_linear_probe,
    "repetition": build_kernel_probe,
}
# Each recipe's probes, named after their encoders. The baselines differ only in their probes.
RECIPES = {
    "default": _DEFAULT_PROBES,
    "accurate": _DEFAULT_PROBES | {"whisper": build_kernel_probe, "minilm": build_kernel_probe},
    "bow-mlp": {"bow": build_linear_probe},
    "spectro-cnn": {"spectro": build_linear_probe},
    "combined": {
        "bow": build_linear_probe,
        "spectro": build_linear_probe,
        "bow+spectro": build_mlp_probe,
    },
    "distilgpt2": {"gpt2": build_mlp_probe},
    "musicnn": {"scratch": build_linear_probe},
    "mfcc-logistic": {"mfcc": build_linear_probe},
    "tfidf-forest": {"ngrams": build_forest_probe},
}


def build_random_version(recipe="default", *, small=False):
    torch.manual_seed(0)
    probes, shape = RECIPES[recipe], (len(MODALITIES), len(GENRES))
    encoders = {
        name: random_encoders.ENCODER_BUILDERS[name](small) for name in probes if "+" not in name
    }
    tensors = {
        "mix": torch.ones(len(MODALITIES), len(probes), len(GENRES)),
        "bias": torch.randn(shape),
        "rivalry": torch.full((len(MODALITIES), 1), 0.5),
        "offset": torch.zeros(shape),
    }
    for name, build_probe in probes.items():
        probe_tensors = build_probe(sum(encoders[part].width for part in name.split("+")))
        probe_tensors["bias"] = torch.zeros(len(GENRES))
        tensors |= {f"{name}.{key}": tensor for key, tensor in probe_tensors.items()}
    manifest = Manifest(
        recipe=recipe,
        created="",
        genres=GENRES,
        encoders={name: encoder.spec for name, encoder in encoders.items()},
        decision=DecisionRule(dict.fromkeys(MODALITIES, [0.5] * len(GENRES)), 0, exclusive=False),
    )
    return ModelVersion("random", "", *bundle_version(manifest, encoders, {"head": Head(tensors)}))


def generate_lyrics(seed):
    """Return 100 to 400 words from the random encoders' vocabulary."""
    rng = np.random.default_rng(seed)
    return " ".join(rng.choice(random_encoders.WORDS, rng.integers(100, 400)))


def generate_inputs(version, song_count):
    """Return a decoder's output for each of `song_count` generated songs, by encoder name."""

    def generate_input(seed, preprocessing):
        if isinstance(preprocessing, ExcerptSpec):
            samples = synthesize_audio(GENRES[seed % len(GENRES)], seed, 11, preprocessing.sr)
            return np.resize(samples, (preprocessing.excerpts, preprocessing.samples))
        lyrics = generate_lyrics(seed)
        if isinstance(preprocessing, FeaturizedNgrams):
            return preprocessing.featurize(count_ngrams(lyrics.split(), preprocessing.spec))
        return lyrics

    specs = Model(version, torch.device("cpu")).preprocessing_by_encoder.items()
    return [{name: generate_input(i, spec) for name, spec in specs} for i in range(song_count)]


def wrap_inputs(inputs):
    return [PreprocessedSong(dict(song_inputs)) for song_inputs in inputs]
