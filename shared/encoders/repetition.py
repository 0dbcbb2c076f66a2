"""Encodes the length and repetitiveness of lyrics, which normalized n-gram weights discard."""

from collections.abc import Sequence

import torch
from torch import Tensor

from genretag.shared.encoders.base import Encoder
from genretag.shared.lyrics.vectorizers import (
    REPETITION_FEATURE_COUNT,
    compute_repetition_features,
)
from genretag.shared.manifest import EncoderSpec
from genretag.shared.preprocessing_specs import FeaturizedNgrams, NgramSpec


class RepetitionEncoder(Encoder):
    """Stacks the output of `compute_repetition_features`. It has no tensors or options."""

    width = REPETITION_FEATURE_COUNT
    is_cached = True

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        assert isinstance(spec.preprocessing, NgramSpec)
        self.preprocessing = FeaturizedNgrams(spec.preprocessing, compute_repetition_features)

    def encode_batch(self, inputs: Sequence[list[float]]) -> Tensor:
        return torch.tensor(inputs, dtype=torch.float32, device=self.device)
