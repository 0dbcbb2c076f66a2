"""Computes, caches and serializes embeddings: the vectors of encoders with `is_cached`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genretag.shared.devices import copy_to_host
from genretag.shared.encoders.base import Encoder
from genretag.shared.hashing import compute_digest
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.shared.song import Embedding


def compute_embeddings(name: str, encoder: Encoder, songs: Sequence[PreprocessedSong]) -> Tensor:
    """Return the vectors of `songs` for the encoder `name`.

    If `encoder.is_cached`, each new vector is stored in the song's `embeddings`, and its input is
    deleted.
    """
    if not encoder.is_cached:
        return encoder.encode_batch([song.inputs[name] for song in songs])
    if uncached := [song for song in songs if name not in song.embeddings]:
        # Round to the storage dtype, so that stored and recomputed vectors give equal scores.
        vectors = (
            encoder.encode_batch([song.inputs[name] for song in uncached]).clamp(-6e4, 6e4).half()
        )
        for song, vector in zip(uncached, copy_to_host(vectors).numpy(), strict=True):
            song.embeddings[name] = vector
            del song.inputs[name]  # releases its shared memory
        if len(uncached) == len(songs):
            return vectors.float()
    stacked = np.stack([song.embeddings[name] for song in songs])
    return torch.from_numpy(stacked).to(encoder.device).float()


class EmbeddingCodec:
    """Serializes a song's audio embeddings, under a key derived from the encoders' identities."""

    def __init__(self, encoders: Mapping[str, Encoder]) -> None:
        stored_encoders = {n: e for n, e in encoders.items() if e.is_cached and e.input == "audio"}
        self._widths = {name: encoder.width for name, encoder in stored_encoders.items()}
        self.key = compute_digest(
            " ".join(encoder.identity for encoder in stored_encoders.values())
        )

    def pack_embeddings(self, embeddings: Mapping[str, NDArray[Any]]) -> Embedding | None:
        """Concatenate `embeddings` as float16. Return None unless every audio one is present."""
        if not self._widths or not self._widths.keys() <= embeddings.keys():
            return None
        concatenated = np.concatenate([embeddings[name] for name in self._widths])
        return Embedding(self.key, concatenated.astype("<f2").tobytes())

    def unpack_embeddings(self, stored: Mapping[str, bytes]) -> dict[str, NDArray[Any]]:
        """Split the entry of `stored` that has this codec's key, if any, by encoder name."""
        if self.key not in stored:
            return {}
        parts = np.split(
            np.frombuffer(stored[self.key], "<f2"), np.cumsum([*self._widths.values()])[:-1]
        )
        return dict(zip(self._widths, parts, strict=True))
