"""The base class of encoders that run a network on log-mel spectrograms."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.encoders.base import Encoder
from genretag.shared.encoders.excerpt_batches import average_over_excerpts
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from genretag.shared.networks.spectro_cnn import SpectroCnn


class SpectrogramEncoder(Encoder):
    """Averages a network's embeddings over a song's excerpts. Options: `mel`, for `LogMel`."""

    is_cached = True
    half_dtype = torch.float16  # more precise than bfloat16; these activations do not overflow
    network: OptimizedMusicnn | SpectroCnn
    excerpt_batch_size: ClassVar[dict[str, int]]
    """Keyed by device type."""

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        self.log_mel = LogMel(**spec.options["mel"])

    def forward(self, excerpts: Tensor) -> Tensor:
        """Return one embedding for each of `excerpts`."""
        log_mel = self.log_mel(excerpts)
        with self.create_autocast():
            return self.network.compute_embedding(log_mel).float()

    def encode_batch(self, inputs: Sequence[NDArray[np.float32]]) -> Tensor:
        batch_size = self.excerpt_batch_size.get(self.device.type, self.excerpt_batch_size["cpu"])
        return average_over_excerpts(self, inputs, self.device, batch_size)
