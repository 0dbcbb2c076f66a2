"""`musicnn`: the network of Pons and Serra 2019, trained as in Silva et al., or fine-tuned."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from genretag.shared.encoders.musicnn import EXCERPT_SPEC, MEL_OPTIONS, MusicnnEncoder
from genretag.shared.networks import musicnn
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.shared.settings import Settings
from genretag.trainer.data import extractors
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training.loop import Schedule
from genretag.trainer.training.networks import train_network
from genretag.trainer.training.outputs import FitResult

FRAME_COUNT = 187
PATCH_SPEC = replace(
    EXCERPT_SPEC,
    samples=(FRAME_COUNT - 1) * MEL_OPTIONS["hop_length"] + MEL_OPTIONS["n_fft"],
    excerpts=10,
)
SCHEDULES = {
    "scratch": Schedule(
        epochs=30,
        batch_size=32,
        learning_rate=1e-3,
        weight_decay=1e-5,
        validate_every=5,
        early_stopping_patience=4,
        use_cpu_bfloat16=True,
    ),
    "pretrained": Schedule(
        epochs=30, batch_size=32, learning_rate=1e-4, output_learning_rate=5e-3, validate_every=3
    ),
}


class Musicnn(Recipe):
    """Trains musicnn on 3 s patches, from the published weights or from scratch."""

    start: Literal["pretrained", "scratch"] = "pretrained"
    epochs: PositiveInt | None = None

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, extractors.Extractor]:
        """Return the extractor of log-mel patches."""
        return {"musicnn": extractors.build_spectrogram_extractor(PATCH_SPEC, MEL_OPTIONS, device)}

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Train the network. Its output layer becomes the probe, and the rest the encoder."""
        torch.manual_seed(data.seed)
        network = musicnn.Musicnn(data.targets.shape[1])
        training_module: nn.Module = network
        if self.start == "pretrained":
            output, network = network.output, load_pretrained_musicnn(settings.musicnn_wheel)
            network.output = output
            training_module = _FineTuningModule(network)

        def compute_logits(rows: Indices, rng: np.random.Generator | None) -> Tensor:
            """Score one random patch per song in training, and all patches in validation."""
            spectrograms = [
                torch.from_numpy(song_patches)
                for song_patches in data.features["musicnn"].iter_arrays(rows)
            ]
            if rng:
                patches = torch.stack(
                    [song_patches[rng.integers(len(song_patches))] for song_patches in spectrograms]
                )
                logits: Tensor = training_module(patches.float().to(data.device))
                return logits
            optimized = _optimize_network(network, data.device)
            mean_embeddings = [
                optimized.compute_embedding(song_patches.float().to(data.device)).mean(dim=0)
                for song_patches in spectrograms
            ]
            return network.output.forward(torch.stack(mean_embeddings))

        schedule = SCHEDULES[self.start]
        schedule = replace(schedule, epochs=self.epochs or schedule.epochs)
        probe, curve = train_network(
            "musicnn",
            training_module,
            compute_logits,
            network.output,
            data,
            schedule,
            feature_names=["musicnn"],
            checkpoint_key=self.start,
        )
        encoder = MusicnnEncoder.from_network(network.cpu(), PATCH_SPEC)
        return FitResult({"musicnn": encoder}, {"musicnn": probe}, {"musicnn": curve})


class _FineTuningModule(nn.Module):
    """Freezes the front end and all batch-norm statistics of `network`.

    The front end's zeroed filters then stay zero, so `OptimizedMusicnn` can skip them in both
    training and inference.
    """

    def __init__(self, network: musicnn.Musicnn) -> None:
        super().__init__()
        self.frozen_network = _optimize_network(network, torch.device("cpu")).requires_grad_(False)
        self.network = network
        network.input_norm.requires_grad_(False)
        network.front.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.network.dropout.train(mode)
        return self

    def forward(self, log_mel: Tensor) -> Tensor:
        embedding = self.network.embed_front_end_output(
            self.frozen_network.compute_front_end(log_mel)
        )
        logits: Tensor = self.network.output(self.network.dropout(embedding))
        return logits


def _optimize_network(network: musicnn.Musicnn, device: torch.device) -> OptimizedMusicnn:
    """Return an optimized copy of `network`, which must be on `device`, in full precision."""
    with torch.device(device), torch.autocast(device.type, enabled=False):
        return OptimizedMusicnn(network, frames=FRAME_COUNT, bands=MEL_OPTIONS["n_mels"])
