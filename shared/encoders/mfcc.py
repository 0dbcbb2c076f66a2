"""Encodes audio as the mean and standard deviation of its MFCCs, for the baselines."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchaudio.functional import create_dct

from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.encoders.base import Encoder
from genretag.shared.encoders.excerpt_batches import average_over_excerpts
from genretag.shared.manifest import EncoderSpec
from genretag.shared.preprocessing_specs import ExcerptSpec

COEFFICIENT_COUNT = 20
MEL_OPTIONS = {"sr": 22050, "n_fft": 2048, "hop_length": 512, "n_mels": 128}
EXCERPT_SPEC = ExcerptSpec(sr=22050, samples=44100, excerpts=12, rms_db=-10.0)
EXCERPT_BATCH_SIZE = {"cuda": 384}


class MfccEncoder(Encoder):
    """Pools MFCCs over all frames. Tensors: `dct`, (mel bands, coefficients). Options: `mel`."""

    is_cached = True
    dct: Tensor

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        self.log_mel = LogMel(**spec.options["mel"])
        self.register_buffer("dct", tensors["dct"])
        self.width = 2 * self.dct.shape[1]

    @classmethod
    def create_default(cls) -> Self:
        """Return an encoder of `COEFFICIENT_COUNT` coefficients with `MEL_OPTIONS`."""
        dct = create_dct(COEFFICIENT_COUNT, MEL_OPTIONS["n_mels"], "ortho")
        return cls(EncoderSpec("mfcc", EXCERPT_SPEC, {"mel": MEL_OPTIONS}), {"dct": dct})

    def encode_batch(self, inputs: Sequence[NDArray[np.float32]]) -> Tensor:
        batch_size = EXCERPT_BATCH_SIZE.get(self.device.type, EXCERPT_SPEC.excerpts)
        moments = average_over_excerpts(self._compute_moments, inputs, self.device, batch_size)
        mean, mean_square = moments.chunk(2, dim=1)
        frames_per_excerpt = self.log_mel.count_frames(inputs[0].shape[1])
        frame_counts = mean.new_tensor([[frames_per_excerpt * len(song)] for song in inputs])
        variance = (mean_square - mean.square()) * frame_counts / (frame_counts - 1)
        return torch.cat([mean, variance.clamp(min=0).sqrt()], dim=1).float()

    def _compute_moments(self, excerpts: Tensor) -> Tensor:
        """Return each excerpt's mean coefficients, then their mean squares, in float64."""
        coefficients = (self.log_mel(excerpts) @ self.dct).double()
        return torch.cat([coefficients.mean(1), coefficients.square().mean(1)], dim=1)
