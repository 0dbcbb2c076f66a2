"""The outputs of `Recipe.fit`."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from genretag.shared.encoders import Encoder
from genretag.trainer.training.record import TrainingCurve


@dataclass
class FittedProbe:
    """A probe's parameters and its held-out logits."""

    tensors: dict[str, Tensor]
    """The argument of `Probe`."""
    held_out_logits: NDArray[np.float32]
    """(songs, genres), each row from a fit that excluded its fold; NaN where not computed."""


@dataclass
class FitResult:
    """Fitted encoders, probes and training curves, each by name. `|` merges two results."""

    encoders: dict[str, Encoder] = field(default_factory=dict)
    probes: dict[str, FittedProbe] = field(default_factory=dict)
    curves: dict[str, TrainingCurve] = field(default_factory=dict)

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.encoders | other.encoders, self.probes | other.probes, self.curves | other.curves
        )
