"""Encodes lyrics as TF-IDF weights of character n-grams, words and word n-grams."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from genretag.shared.encoders.vocabulary_base import VocabularyEncoder
from genretag.shared.lyrics.vectorizers import SparseVector, TfidfVectorizer
from genretag.shared.manifest import EncoderSpec


class TfidfEncoder(VocabularyEncoder):
    """Stacks the output of `TfidfVectorizer` as a sparse matrix.

    Additional tensor: `idf`. Additional options: `shares`, the squared norm of each kind of n-gram,
    and `raw_counts`, which disables sublinear scaling.
    """

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        vectorizer = TfidfVectorizer(
            tensors["vocabulary"].numpy(),
            tensors["idf"].numpy(),
            squared_norms=np.array(spec.options["shares"]),
            sublinear=not spec.options.get("raw_counts"),
        )
        super().__init__(spec, tensors, vectorizer)
        self.width = len(vectorizer.vocabulary)

    def encode_batch(self, inputs: Sequence[SparseVector]) -> Tensor:
        return self.stack_vectors(inputs)
