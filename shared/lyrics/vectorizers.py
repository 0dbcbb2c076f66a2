"""Converts n-gram counts to encoder inputs. This runs in the decoder processes, without torch."""

import math
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genretag.shared.lyrics.ngrams import CHARACTER_NGRAM, KIND_MASK, NGRAM_KINDS, WORD, NgramCounts

REPETITION_FEATURE_COUNT = 11


class SparseVector(NamedTuple):
    """One song's weights over a vocabulary."""

    columns: NDArray[np.int32]
    """Ascending."""
    values: NDArray[np.float32]
    known_word_ratio: float
    """The fraction of the song's distinct words that are in the vocabulary."""


@dataclass(frozen=True, eq=False)
class Vectorizer(ABC):
    """A callable that converts `NgramCounts` to a `SparseVector` over `vocabulary`."""

    vocabulary: NDArray[np.int64]
    """Sorted n-gram hashes."""

    def __call__(self, song: NgramCounts) -> SparseVector:
        columns = self.vocabulary.searchsorted(song.hashes)
        (known_indices,) = (self.vocabulary.take(columns, mode="clip") == song.hashes).nonzero()
        kinds = song.hashes & KIND_MASK
        columns, known_kinds = columns.take(known_indices), kinds.take(known_indices)
        values = self.compute_weights(columns, song.counts.take(known_indices), known_kinds)
        word_count = np.count_nonzero(kinds == WORD) or 1
        known_word_ratio = float(np.count_nonzero(known_kinds == WORD) / word_count)
        return SparseVector(columns.astype(np.int32), values.astype(np.float32), known_word_ratio)

    @abstractmethod
    def compute_weights(
        self, columns: NDArray[np.intp], counts: NDArray[np.int32], kinds: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the weight of each of one song's `columns`, given their `counts` and `kinds`."""


@dataclass(frozen=True, eq=False)
class TfidfVectorizer(Vectorizer):
    """TF-IDF weights, L2-normalized separately for each kind of n-gram."""

    idf: NDArray[np.float32]
    squared_norms: NDArray[np.float64]
    """For each kind of n-gram, the squared norm that its weights are scaled to."""
    sublinear: bool

    def compute_weights(
        self, columns: NDArray[np.intp], counts: NDArray[np.int32], kinds: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        frequencies = 1 + 0.5 * np.log(counts) if self.sublinear else counts
        values: NDArray[np.float64] = np.multiply(
            frequencies, self.idf.take(columns), dtype=np.float64
        )
        unscaled_norms = np.bincount(kinds, values**2, len(NGRAM_KINDS))
        values *= np.sqrt(self.squared_norms / np.maximum(unscaled_norms, 1e-9)).take(kinds)
        return values


@dataclass(frozen=True, eq=False)
class LogCountVectorizer(Vectorizer):
    """log(1 + count), or with `paper_weights` log(count), divided by the song's maximum."""

    paper_weights: bool

    def compute_weights(
        self, columns: NDArray[np.intp], counts: NDArray[np.int32], kinds: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        # log(count) is 0 for a word that occurs once, which gives 0/0 for a song with no repeats.
        use_plain_log = self.paper_weights and counts.max(initial=0) > 1
        values: NDArray[np.float64] = np.log(counts if use_plain_log else 1 + counts)
        values /= values.max(initial=1e-9)
        return values


def compute_repetition_features(song: NgramCounts) -> list[float]:
    """Return `REPETITION_FEATURE_COUNT` statistics of the lyrics' length and repetitiveness."""
    kinds = song.hashes & KIND_MASK
    total, distinct, singletons = (
        (1 + np.bincount(kinds, weights, len(NGRAM_KINDS))).tolist()
        for weights in (song.counts, None, song.counts == 1)
    )
    peaks = [
        int((song.counts * (kinds == kind)).max(initial=1)) / total[kind]
        for kind in NGRAM_KINDS[WORD:]
    ]
    sizes = [total[WORD], distinct[WORD], total[CHARACTER_NGRAM] / total[WORD], *peaks]
    return [
        *map(math.log, sizes),
        *map(operator.truediv, distinct + singletons, total + distinct),
    ]
