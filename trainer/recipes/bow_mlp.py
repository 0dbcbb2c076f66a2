"""`bow-mlp`: a bag of words into an MLP with two 100-unit layers (Kamtue et al. 2019)."""

from itertools import chain
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from genretag.shared.encoders.bow_mlp import BowMlpEncoder, build_bow_mlp
from genretag.shared.lyrics.ngrams import WORD
from genretag.shared.manifest import EncoderSpec
from genretag.shared.preprocessing_specs import NgramSpec, Tokenizer
from genretag.shared.settings import Settings
from genretag.trainer.data import extractors
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training.loop import Schedule
from genretag.trainer.training.networks import train_network
from genretag.trainer.training.outputs import FitResult
from genretag.trainer.training.vocabulary import select_vocabulary

MAX_WORD_LENGTH, MIN_WORD_COUNT, MAX_VOCABULARY_SIZE = 20, 10, 100_000


class BowMlp(Recipe):
    """Trains the MLP. The vocabulary counts words in unlabelled lyrics too."""

    uses_unlabelled_lyrics = True

    tokenizer: Tokenizer = "newmm"
    word_weight: Literal["log1p", "paper"] = "log1p"
    epochs: PositiveInt = 40

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, extractors.Extractor]:
        """Return the extractor of word counts."""
        return {
            "bow": extractors.build_ngram_extractor(
                NgramSpec(0, 1, self.tokenizer, MAX_WORD_LENGTH)
            )
        }

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Select the vocabulary and train the MLP, whose hidden layers become the encoder."""
        features = data.features["bow"]
        train_rows = np.flatnonzero(features.is_available & data.train_mask)
        vocabulary = select_vocabulary(
            chain(
                features.iter_arrays(train_rows),
                map(features.cache.read_array, features.excluded_keys),
            ),
            {WORD: MAX_VOCABULARY_SIZE},
            min_count=MIN_WORD_COUNT,
            count_occurrences=True,
        )
        options = {
            "word_weight": self.word_weight,
            **vocabulary.build_coverage_options(data, train_rows),
        }
        spec = EncoderSpec("bow-mlp", features.extractor.spec, options)
        torch.manual_seed(data.seed)
        network = build_bow_mlp(len(vocabulary.hashes), data.targets.shape[1])

        def build_encoder() -> BowMlpEncoder:
            vocabulary_tensors = {"vocabulary": torch.from_numpy(vocabulary.hashes)}
            return BowMlpEncoder(spec, {**network.state_dict(), **vocabulary_tensors})

        input_encoder = build_encoder().to(data.device)

        def compute_logits(rows: Indices, _: object) -> Tensor:
            vectors = [
                input_encoder.vectorizer(extractors.decode_ngram_counts(array))
                for array in features.iter_arrays(rows)
            ]
            logits: Tensor = network(input_encoder.stack_vectors(vectors).to_dense())
            return logits

        schedule = Schedule(
            self.epochs, batch_size=32, learning_rate=1e-3, early_stopping_patience=8
        )
        probe, curve = train_network(
            "bow-mlp",
            network,
            compute_logits,
            network.output,
            data,
            schedule,
            feature_names=["bow"],
            checkpoint_key=options,
        )
        return FitResult({"bow": build_encoder()}, {"bow": probe}, {"bow-mlp": curve})
