"""Selects an encoder's vocabulary of words and n-grams, in bounded memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from genretag.shared.encoders.tfidf import TfidfEncoder
from genretag.shared.lyrics.ngrams import KIND_MASK, WORD
from genretag.shared.manifest import EncoderSpec
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.extractors import Array
from genretag.trainer.data.features import Indices
from genretag.trainer.data.targets import MIN_SONGS_PER_GENRE
from genretag.trainer.training.networks import TooFewSongsError

SONG_BATCH_SIZE, MAX_CANDIDATES = 2000, 2_000_000


@dataclass
class Vocabulary:
    """The selected n-grams' sorted hashes, and their counts in the training songs."""

    hashes: NDArray[np.int64]
    counts: NDArray[np.float64]
    min_coverage: float
    """Half the in-vocabulary fraction of the training words. Other languages fall far below it."""

    def build_coverage_options(self, data: TrainingData, rows: Indices) -> dict[str, Any]:
        """Return the options with which a `VocabularyEncoder` rejects out-of-vocabulary lyrics."""
        languages, counts = np.unique(data.languages[rows], return_counts=True)
        known_languages = languages[(counts >= MIN_SONGS_PER_GENRE) & (languages != "")].tolist()
        return {"least_known": self.min_coverage, "languages": known_languages}


def select_vocabulary(
    ngram_arrays: Iterable[Array],
    max_size_by_kind: Mapping[int, int],
    *,
    min_count: int,
    count_occurrences: bool = False,
) -> Vocabulary:
    """Select the most frequent n-grams of each kind, up to `max_size_by_kind`.

    An n-gram's count must reach `min_count`. It is the number of songs that contain the n-gram, or
    with `count_occurrences` its total number of occurrences. Raise `TooFewSongsError` if no word is
    selected.
    """
    hashes = np.empty(0, np.int64)
    counts: Array = np.empty(0)
    document_counts: Array = np.empty(0)
    word_count = 0
    for batch in batched(ngram_arrays, SONG_BATCH_SIZE):
        if len(hashes) > MAX_CANDIDATES:
            frequent_mask = document_counts > np.median(document_counts)
            hashes, counts, document_counts = (
                hashes[frequent_mask],
                counts[frequent_mask],
                document_counts[frequent_mask],
            )
        batch_hashes, batch_counts = np.concatenate(batch, axis=1)
        word_count += int((batch_hashes & KIND_MASK == WORD).sum())
        hashes, indices = np.unique(np.append(hashes, batch_hashes), return_inverse=True)
        counts = np.bincount(indices, np.append(counts, batch_counts))
        document_counts = np.bincount(
            indices, np.append(document_counts, np.ones(len(batch_hashes)))
        )

    counts = counts if count_occurrences else document_counts
    keep_mask = np.zeros(len(hashes), bool)
    for kind, max_size in max_size_by_kind.items():
        candidates = np.flatnonzero((hashes & KIND_MASK == kind) & (counts >= min_count))
        keep_mask[candidates[np.argsort(-counts[candidates], kind="stable")[:max_size]]] = True
    if not (known_word_count := document_counts[keep_mask & (hashes & KIND_MASK == WORD)].sum()):
        raise TooFewSongsError("The lyrics have too few words in common. Label more songs.")
    return Vocabulary(
        hashes[keep_mask], counts[keep_mask], round(0.5 * float(known_word_count) / word_count, 3)
    )


def fit_tfidf_encoder(
    data: TrainingData, name: str, max_size_by_kind: Mapping[int, int], **options: Any
) -> TfidfEncoder:
    """Fit a vocabulary and IDF weights to the features `name`. `options` go into the spec."""
    features = data.features[name]
    rows = np.flatnonzero(features.is_available & data.train_mask)
    vocabulary = select_vocabulary(features.iter_arrays(rows), max_size_by_kind, min_count=2)
    idf = 1 + np.log((1 + len(rows)) / (1 + vocabulary.counts))
    options |= vocabulary.build_coverage_options(data, rows)
    return TfidfEncoder(
        EncoderSpec("ngrams", features.extractor.spec, options),
        {"vocabulary": torch.from_numpy(vocabulary.hashes), "idf": torch.from_numpy(idf).float()},
    )
