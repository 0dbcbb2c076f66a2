"""`combined`: BoW-MLP's 100 features and Spectro-CNN's 700 into an MLP (Kamtue et al. 2019)."""

import logging
from itertools import batched

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from genretag.shared.encoders.bow_mlp import BowMlpEncoder
from genretag.shared.encoders.spectro_cnn import SpectroCnnEncoder
from genretag.shared.networks.mlp import Mlp
from genretag.shared.part_names import ProbeName
from genretag.shared.settings import Settings
from genretag.trainer.data import extractors
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.recipes.bow_mlp import BowMlp
from genretag.trainer.recipes.spectro_cnn import SpectroCnn
from genretag.trainer.training.loop import Schedule
from genretag.trainer.training.networks import TooFewSongsError, train_network
from genretag.trainer.training.outputs import FitResult

log = logging.getLogger(__name__)

HIDDEN_WIDTHS = (256, 64)
SCHEDULE = Schedule(epochs=40, batch_size=32, learning_rate=1e-3, early_stopping_patience=8)


class Combined(BowMlp):
    """Trains each network separately, and then an MLP over their frozen embeddings.

    A song with only one input is scored by that input's network.
    """

    epochs: PositiveInt = SpectroCnn().epochs
    """The number of epochs for Spectro-CNN."""

    @property
    def _subrecipes(self) -> dict[str, Recipe]:
        return {
            "bow": BowMlp(tokenizer=self.tokenizer, word_weight=self.word_weight),
            "spectro": SpectroCnn(epochs=self.epochs),
        }

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, extractors.Extractor]:
        """Return the extractors of `spectro-cnn`."""
        return self._subrecipes["spectro"].build_audio_extractors(settings, device)

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Train both networks, and the joint probe if enough songs have both inputs."""
        if self._subrecipes.keys() - data.features.keys():
            raise TooFewSongsError(
                "`combined` needs songs with audio and songs with lyrics. For one input, use "
                "`spectro-cnn` or `bow-mlp`."
            )
        bow, spectro = (recipe.fit(data, settings) for recipe in self._subrecipes.values())
        try:
            return bow | spectro | self._fit_joint_probe(bow | spectro, data)
        except TooFewSongsError:
            log.warning("Too few songs have both inputs, so the two networks' logits are summed.")
            return bow | spectro

    def _fit_joint_probe(self, fit_result: FitResult, data: TrainingData) -> FitResult:
        """Train the MLP on the songs with both inputs, over the encoders of `fit_result`."""
        bow, spectro = (fit_result.encoders[name].to(data.device) for name in self._subrecipes)
        assert isinstance(bow, BowMlpEncoder)
        assert isinstance(spectro, SpectroCnnEncoder)
        word_counts, spectrograms = (data.features[name] for name in self._subrecipes)
        vectors = torch.zeros(len(data.targets), bow.width + spectro.width, dtype=torch.half)
        paired_rows = np.flatnonzero(word_counts.is_available & spectrograms.is_available)
        done_count = 0
        for rows in map(np.array, batched(paired_rows, SCHEDULE.batch_size)):
            with torch.no_grad():
                lyrics_embeddings = bow.encode_batch(
                    [
                        bow.vectorizer(extractors.decode_ngram_counts(array))
                        for array in word_counts.iter_arrays(rows)
                    ]
                )
                audio_embeddings = spectro.network.compute_embedding(
                    spectrograms.stack_rows(rows)[:, 0].to(data.device)
                )
            vectors[rows] = torch.cat([lyrics_embeddings, audio_embeddings], dim=1).half().cpu()
            done_count += len(rows)
            data.progress("Concatenating embeddings", done_count, len(paired_rows))

        torch.manual_seed(data.seed)
        network = Mlp([vectors.shape[1], *HIDDEN_WIDTHS], data.targets.shape[1], dropout=0.5)

        def compute_logits(rows: Indices, _: object) -> Tensor:
            logits: Tensor = network(vectors[rows].float().to(data.device))
            return logits

        probe, curve = train_network(
            "combined",
            network,
            compute_logits,
            network,
            data,
            SCHEDULE,
            feature_names=list(self._subrecipes),
            checkpoint_key=(bow.identity, spectro.identity),
        )
        return FitResult({}, {str(ProbeName(tuple(self._subrecipes))): probe}, {"combined": curve})
