"""The base class of encoders."""

import functools
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from genretag.shared.devices import create_autocast, supports_dtype
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import EncoderSpec, convert_to_json_dict
from genretag.shared.preprocessing_specs import Preprocessing
from genretag.shared.result import Reason


class Encoder(nn.Module, ABC):
    """Maps inputs to vectors. It is defined by what a version stores: a spec and tensors."""

    width: int
    is_cached: ClassVar[bool] = False
    """Whether its vectors are cached on the song in float16; for audio, in the catalog too."""
    half_dtype: torch.dtype | None = None
    """The autocast dtype. `prepare_for_inference` clears it on a device without native support."""

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.spec = spec
        self.input = spec.preprocessing.input
        self.preprocessing: Preprocessing = spec.preprocessing
        """What a decoder computes from a song, as the input of `encode`."""
        self.serialized_tensors = safetensors.torch.save(
            {k: v.contiguous() for k, v in tensors.items()}
        )
        self.register_buffer("device_marker", torch.empty(0), persistent=False)

    def prepare_for_inference(self, device: torch.device) -> Self:
        """Move the encoder to `device` in evaluation mode, and return it."""
        if self.half_dtype and not supports_dtype(self.half_dtype, device):
            self.half_dtype = None
        return self.to(device).eval()

    def create_autocast(self) -> torch.autocast:
        """Return an autocast context for `half_dtype`."""
        return create_autocast(self.device, self.half_dtype)

    @property
    def device(self) -> torch.device:
        """The device that holds the encoder's tensors."""
        return self.get_buffer("device_marker").device

    @functools.cached_property
    def identity(self) -> str:
        """A SHA-256 of the spec and the tensors. Stored embeddings are keyed by it."""
        description = [convert_to_json_dict(self.spec), compute_sha256(self.serialized_tensors)]
        return compute_sha256(json.dumps(description, sort_keys=True).encode())

    def get_rejection_reason(self, encoder_input: Any, language: str | None) -> Reason | None:
        """Return the reason to exclude `encoder_input` from scoring, or None to accept it."""
        return None

    @abstractmethod
    def encode_batch(self, inputs: Sequence[Any]) -> Tensor:
        """Return a dense or sparse (songs, width) matrix on the encoder's device."""
