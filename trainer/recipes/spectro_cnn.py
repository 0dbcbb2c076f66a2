"""`spectro-cnn`: timbral and temporal filters over ten seconds of audio (Kamtue et al. 2019)."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from genretag.shared.encoders.spectro_cnn import EXCERPT_SPEC, MEL_OPTIONS, SpectroCnnEncoder
from genretag.shared.networks import spectro_cnn
from genretag.shared.settings import Settings
from genretag.trainer.data import extractors
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training.loop import Schedule
from genretag.trainer.training.networks import train_network
from genretag.trainer.training.outputs import FitResult


class SpectroCnn(Recipe):
    """Trains the CNN from scratch, on one excerpt per song."""

    epochs: PositiveInt = 16

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, extractors.Extractor]:
        """Return the extractor of log-mel spectrograms."""
        return {
            "spectro": extractors.build_spectrogram_extractor(EXCERPT_SPEC, MEL_OPTIONS, device)
        }

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Train the CNN. Its output layer becomes the probe, and the rest the encoder."""
        torch.manual_seed(data.seed)
        network = spectro_cnn.SpectroCnn(data.targets.shape[1])

        def compute_logits(rows: Indices, _: object) -> Tensor:
            spectrograms = data.features["spectro"].stack_rows(rows)[:, 0]
            logits: Tensor = network(spectrograms.to(data.device))
            return logits

        schedule = Schedule(
            self.epochs, batch_size=16, learning_rate=1e-3, early_stopping_patience=8
        )
        probe, curve = train_network(
            "spectro-cnn",
            network,
            compute_logits,
            network.output,
            data,
            schedule,
            feature_names=["spectro"],
        )
        return FitResult(
            {"spectro": SpectroCnnEncoder.from_network(network)},
            {"spectro": probe},
            {"spectro-cnn": curve},
        )
