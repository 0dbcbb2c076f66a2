"""`default`: frozen musicnn for audio; n-grams and repetition for lyrics."""

import torch

from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.encoders.repetition import RepetitionEncoder
from genretag.shared.lyrics.ngrams import CHARACTER_NGRAM, WORD, WORD_NGRAM
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.shared.preprocessing_specs import NgramSpec
from genretag.shared.settings import Settings
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.extractors import (
    Extractor,
    build_embedding_extractor,
    build_ngram_extractor,
)
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training.classifiers import (
    average_classifiers,
    build_logistic_regression,
    build_rbf_ridge,
)
from genretag.trainer.training.outputs import FitResult
from genretag.trainer.training.probes import Classifier, fit_probe
from genretag.trainer.training.vocabulary import fit_tfidf_encoder

NGRAM_SPEC = NgramSpec(max_character_ngram=4, max_word_ngram=2, fold_accents=True)
MAX_VOCABULARY_SIZES = {CHARACTER_NGRAM: 60_000, WORD: 30_000, WORD_NGRAM: 60_000}


class Default(Recipe):
    """Fits a probe to each frozen encoder, with cross-validation."""

    cross_validates = True

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractor of pretrained musicnn's embedding."""
        network = load_pretrained_musicnn(settings.musicnn_wheel)
        return {"musicnn": build_embedding_extractor(MusicnnEncoder.from_network(network), device)}

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractors of n-gram counts and repetition statistics."""
        repetition = RepetitionEncoder(EncoderSpec("repetition", NGRAM_SPEC), {})
        return {
            "ngrams": build_ngram_extractor(NGRAM_SPEC),
            "repetition": build_embedding_extractor(repetition, device),
        }

    def build_classifiers(self) -> dict[str, Classifier]:
        """Return the classifier for each extractor name."""
        return {
            "musicnn": average_classifiers(
                build_logistic_regression(0.01),
                build_rbf_ridge(gamma=1, penalty=0.5, normalize=True),
            ),
            "ngrams": build_logistic_regression(5),
            "repetition": build_rbf_ridge(gamma=0.05, penalty=8, normalize=False),
        }

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Fit a probe to each feature set, after a TF-IDF encoder for the n-gram counts."""
        fit_result = FitResult()
        for name, features in data.features.items():
            encoder = features.extractor.encoder or fit_tfidf_encoder(
                data, name, MAX_VOCABULARY_SIZES, shares=[0.5, 0.25, 0.25]
            )
            fit_result |= fit_probe(data, name, encoder, self.build_classifiers()[name])
        return fit_result
