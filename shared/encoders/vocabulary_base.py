"""The base class of encoders whose input is a sparse vector over a vocabulary of n-grams."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from genretag.shared.devices import allocate_host_buffer
from genretag.shared.encoders.base import Encoder
from genretag.shared.lyrics.tokenization import check_tokenizer_installed
from genretag.shared.lyrics.vectorizers import SparseVector, Vectorizer
from genretag.shared.manifest import EncoderSpec
from genretag.shared.preprocessing_specs import FeaturizedNgrams, NgramSpec
from genretag.shared.result import FailureCode, Reason

UNSEEN_LANGUAGE_FACTOR = 1.8  # `least_known` is half of the ratio in the training set


class VocabularyEncoder(Encoder):
    """Receives a `SparseVector` for each song, and rejects lyrics with too few known words.

    Tensors: `vocabulary`, the sorted hashes. Options: `least_known`, the minimum fraction of a
    song's words that must be in the vocabulary, and `languages`, those of the training set.
    """

    def __init__(
        self, spec: EncoderSpec, tensors: dict[str, Tensor], vectorizer: Vectorizer
    ) -> None:
        super().__init__(spec, tensors)
        assert isinstance(spec.preprocessing, NgramSpec)
        check_tokenizer_installed(spec.preprocessing.tokenizer)
        self.vectorizer = vectorizer
        self.preprocessing = FeaturizedNgrams(spec.preprocessing, vectorizer)

    def get_rejection_reason(
        self, encoder_input: SparseVector, language: str | None
    ) -> Reason | None:
        """Reject lyrics whose `known_word_ratio` is too low.

        A `language` that is not in the training set requires nearly the training set's ratio, so
        that only a song whose language was misdetected is accepted.
        """
        options = self.spec.options
        is_unseen = language and language not in options["languages"]
        min_ratio = options["least_known"] * (UNSEEN_LANGUAGE_FACTOR if is_unseen else 1)
        if encoder_input.known_word_ratio > min_ratio:
            return None
        return Reason("the model knows too few words of the lyrics", FailureCode.UNKNOWN_WORDS)

    def stack_vectors(self, vectors: Sequence[SparseVector]) -> Tensor:
        """Return `vectors` as a sparse (songs, vocabulary) matrix on the encoder's device."""
        device, lengths = self.device, [len(vector.columns) for vector in vectors]
        indices = allocate_host_buffer(device, (2, sum(lengths)), torch.int32)
        values = allocate_host_buffer(device, (sum(lengths),), torch.float32)
        indices.numpy()[0] = np.repeat(np.arange(len(vectors), dtype=np.int32), lengths)
        np.concatenate([vector.columns for vector in vectors], out=indices.numpy()[1])
        np.concatenate([vector.values for vector in vectors], out=values.numpy())
        return torch.sparse_coo_tensor(
            indices.to(device, non_blocking=True).long(),
            values.to(device, non_blocking=True),
            (len(vectors), len(self.vectorizer.vocabulary)),
            is_coalesced=True,
            check_invariants=False,
        )
