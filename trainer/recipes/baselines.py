"""The papers' baselines: classical classifiers over MFCC statistics or word TF-IDF."""

from typing import ClassVar

import torch

from genretag.shared.encoders.mfcc import MfccEncoder
from genretag.shared.lyrics.ngrams import WORD
from genretag.shared.preprocessing_specs import NgramSpec
from genretag.shared.settings import Settings
from genretag.shared.song import InputKind
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.extractors import (
    Extractor,
    build_embedding_extractor,
    build_ngram_extractor,
)
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training import classifiers
from genretag.trainer.training.outputs import FitResult
from genretag.trainer.training.probes import Classifier, fit_probe
from genretag.trainer.training.vocabulary import fit_tfidf_encoder


class Baseline(Recipe):
    """One `classifier` over the features of one input; `sharded` is passed to `fit_probe`."""

    input_kind: ClassVar[InputKind]
    classifier: ClassVar[Classifier]
    sharded: ClassVar[bool]

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractor of MFCC statistics, for an audio baseline."""
        if self.input_kind != "audio":
            return {}
        return {"mfcc": build_embedding_extractor(MfccEncoder.create_default(), device)}

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractor of word counts, for a lyrics baseline."""
        if self.input_kind != "lyrics":
            return {}
        return {"words": build_ngram_extractor(NgramSpec(0, 1))}

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Fit `classifier` to the one feature set, after a TF-IDF encoder for word counts."""
        ((name, features),) = data.features.items()
        encoder = features.extractor.encoder or fit_tfidf_encoder(
            data, name, {WORD: 50_000}, shares=[0, 1, 0], raw_counts=True
        )
        return fit_probe(data, name, encoder, type(self).classifier, sharded=self.sharded)


def _define_baseline(
    kind: InputKind, baseline_classifier: Classifier, *, linear: bool
) -> type[Baseline]:
    """Return a recipe class. Only `linear` fits are cross-validated and averaged over shards."""

    class ConfiguredBaseline(Baseline):
        input_kind = kind
        classifier = baseline_classifier
        sharded = cross_validates = linear

    return ConfiguredBaseline


BASELINES = {
    "mfcc-forest": _define_baseline("audio", classifiers.build_random_forest(), linear=False),
    "mfcc-logistic": _define_baseline(
        "audio", classifiers.build_logistic_regression(1), linear=True
    ),
    "mfcc-svm": _define_baseline("audio", classifiers.build_linear_svm(), linear=True),
    "mfcc-poly-svm": _define_baseline("audio", classifiers.build_polynomial_svm(), linear=False),
    "tfidf-forest": _define_baseline("lyrics", classifiers.build_random_forest(), linear=False),
    "tfidf-bayes": _define_baseline("lyrics", classifiers.build_naive_bayes(), linear=True),
    "tfidf-svm": _define_baseline("lyrics", classifiers.build_linear_svm(), linear=True),
    "tfidf-logistic": _define_baseline(
        "lyrics", classifiers.build_logistic_regression(1), linear=True
    ),
}
