"""Fits a probe to an encoder's vectors, once without each validation fold and once on all songs.

Songs are loaded one shard at a time, so memory use does not grow with their number.
"""

from collections.abc import Callable
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from genretag.shared.encoders import Encoder
from genretag.shared.encoders.vocabulary_base import VocabularyEncoder
from genretag.shared.networks.probe import Probe
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.extractors import decode_ngram_counts
from genretag.trainer.data.features import Features, Indices, Mask
from genretag.trainer.training.outputs import FitResult, FittedProbe

SHARD_SIZE, SCORING_BATCH_SIZE = 8192, 512
ADDITIVE_TENSORS = {"weight", "coefficients", "bias"}
"""The tensors that a probe's logits are linear in."""


class Shard(NamedTuple):
    """The training songs of one fit."""

    x: Any
    """The (songs, features) matrix, dense or CSR."""
    targets: Mask
    group_ids: Indices
    song_fraction: float
    """The shard's fraction of all training songs, which scales the regularization."""


FitFunction = Callable[[Shard], dict[str, Tensor]]
"""Returns a probe's tensors. The bias is NaN for a genre with a single class in the shard."""
Classifier = Callable[[Any], FitFunction]
"""Takes the first shard's matrix, and returns the function that fits every shard."""


def fit_probe(
    data: TrainingData,
    name: str,
    encoder: Encoder,
    classifier: Classifier,
    *,
    sharded: bool = True,
) -> FitResult:
    """Fit `classifier` to the features `name`, and compute its held-out logits.

    With `sharded`, the fits to all shards are averaged; otherwise only the first shard is used.
    """
    features = data.features[name]
    vocabulary_encoder = encoder if isinstance(encoder, VocabularyEncoder) else None
    rows = np.random.default_rng(data.seed).permutation(np.flatnonzero(features.is_available))
    rows = rows[data.train_mask[rows]]
    shards = np.array_split(rows, -(-len(rows) // SHARD_SIZE)) if sharded else [rows[:SHARD_SIZE]]
    folds = [*np.unique(data.folds[data.validation_mask]), None]
    means = {fold: _ShardMean() for fold in folds}
    held_out_logits = np.full(data.targets.shape, np.nan, np.float32)

    def score_fold(fold: int, tensors: dict[str, Tensor]) -> None:
        if not tensors:
            return
        fold_rows = np.flatnonzero(features.is_available & (data.folds == fold))
        for batch_rows in map(np.array, batched(fold_rows, SCORING_BATCH_SIZE)):
            held_out_logits[batch_rows] = Probe(tensors)(
                _load_tensor(features, batch_rows, vocabulary_encoder)
            )

    for shard_index, shard_rows in enumerate(shards):
        x = _load_matrix(features, shard_rows, vocabulary_encoder)
        if shard_index == 0:
            fit_shard = classifier(x)
        for fit_count, fold in enumerate(folds, start=shard_index * len(folds) + 1):
            if (fit_mask := data.folds[shard_rows] != fold).any():
                fit_rows = shard_rows[fit_mask]
                shard = Shard(
                    x[fit_mask], data.targets[fit_rows], data.group_ids[fit_rows], 1 / len(shards)
                )
                means[fold].add_shard(fit_shard(shard))
            if fold is not None and shard_index == len(shards) - 1:
                # Releases the fold's (features, genres) weights before the next fit.
                score_fold(fold, means.pop(fold).compute_mean())
            data.progress(f"Fitting {name}", fit_count, len(shards) * len(folds))

    tensors = means[None].compute_mean()
    single_class_genres = tensors["bias"].isnan().numpy()
    held_out_logits[np.ix_(features.is_available & data.validation_mask, single_class_genres)] = 0
    tensors["bias"] = tensors["bias"].nan_to_num()
    return FitResult({name: encoder}, {name: FittedProbe(tensors, held_out_logits)})


class _ShardMean:
    """Averages each genre's additive tensors over the shards that have both of its classes."""

    def __init__(self) -> None:
        self._sums: dict[str, Tensor] = {}
        self._shard_counts = torch.zeros(1)

    def add_shard(self, tensors: dict[str, Tensor]) -> None:
        """Accumulate the `tensors` of one shard's fit, reusing their memory."""
        self._shard_counts = self._shard_counts + ~tensors["bias"].isnan()
        for name in tensors.keys() & ADDITIVE_TENSORS:
            tensors[name].nan_to_num_().add_(self._sums.get(name, 0))
        self._sums = tensors

    def compute_mean(self) -> dict[str, Tensor]:
        """Average in place, and return the probe's tensors; an empty dict without a shard."""
        for name in self._sums.keys() & ADDITIVE_TENSORS:
            self._sums[name].div_(self._shard_counts)
            if name != "bias":
                self._sums[name].nan_to_num_()
        return self._sums


def _load_tensor(
    features: Features, rows: Indices, vocabulary_encoder: VocabularyEncoder | None
) -> Tensor:
    """Return the vectors of `rows` as the input of a `Probe`."""
    if vocabulary_encoder:
        return vocabulary_encoder.stack_vectors(
            [
                vocabulary_encoder.vectorizer(decode_ngram_counts(array))
                for array in features.iter_arrays(rows)
            ]
        )
    return features.stack_rows(rows)


def _load_matrix(
    features: Features, rows: Indices, vocabulary_encoder: VocabularyEncoder | None
) -> Any:
    """Return the vectors of `rows` as the input of a `Classifier`."""
    if not vocabulary_encoder:
        return features.stack_rows(rows).numpy()
    vectors = (
        vocabulary_encoder.vectorizer(decode_ngram_counts(array))
        for array in features.iter_arrays(rows)
    )
    columns, values, _ = zip(*vectors, strict=True)
    offsets = np.cumsum([0, *map(len, columns)], dtype=np.int32)  # scikit-learn rejects int64
    parts = np.concatenate(values), np.concatenate(columns), offsets
    return csr_array(parts, shape=(len(rows), len(vocabulary_encoder.vectorizer.vocabulary)))
