"""Detects audio that is not music, from the pretrained musicnn's embedding."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from genretag.shared.models.serialization import STARTER_DIRECTORY
from genretag.shared.result import FailureCode, Reason

HEAD_PATH = STARTER_DIRECTORY / "not_music.safetensors"
NOT_MUSIC = Reason("the audio is not music", FailureCode.NOT_MUSIC)


@dataclass(frozen=True)
class NotMusicHead:
    """A perceptron with one hidden layer. docs/not-music.md is the packaged one's model card."""

    hidden_weight: NDArray[np.float32]
    """(embedding width, hidden units)."""
    hidden_bias: NDArray[np.float32]
    output_weight: NDArray[np.float32]
    output_bias: NDArray[np.float32]
    """Includes the decision threshold."""

    def compute_margins(self, embeddings: NDArray[Any]) -> NDArray[np.float32]:
        """Return a value for each row of `embeddings`, which is positive if it is not music."""
        # Not `@`: after a batch, OpenBLAS's threads would busy-wait on every other core.
        hidden = np.einsum("be,eh->bh", embeddings.astype(np.float32), self.hidden_weight)
        activations = (hidden + self.hidden_bias).clip(min=0)
        return np.asarray((activations * self.output_weight).sum(axis=1) + self.output_bias)


@functools.cache
def load_packaged_head() -> NotMusicHead:
    """Return the head that `genretag.trainer.not_music.fit` wrote."""
    return NotMusicHead(**safetensors.numpy.load(HEAD_PATH.read_bytes()))
