"""A cluster bootstrap of the metrics: artists are resampled, each with all of their songs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genretag.trainer.evaluation.metrics import Scores, Targets, compute_f1

SAMPLE_COUNT = 200

Weights = NDArray[np.float32]
"""(samples, songs): each song's multiplicity in each bootstrap sample."""


def resample_artists(artists: Sequence[str]) -> Weights:
    """Return the weights of `SAMPLE_COUNT` deterministic samples, given each song's artist."""
    unique_artists, artist_indices = np.unique(artists, return_inverse=True)
    probabilities = np.full(len(unique_artists), 1 / len(unique_artists))
    artist_counts = np.random.default_rng(0).multinomial(
        len(unique_artists), probabilities, SAMPLE_COUNT
    )
    return artist_counts.astype(np.float32)[:, artist_indices]


def compute_auc_samples(targets: Targets, scores: Scores, weights: Weights) -> dict[str, Scores]:
    """Return `roc_auc` and `pr_auc` as (samples, genres), with NaN for a single-class genre.

    The values equal scikit-learn's, which would need one call per sample.
    """
    roc_aucs, pr_aucs = np.empty((2, len(weights), targets.shape[1]))
    for genre, (genre_targets, genre_scores) in enumerate(zip(targets.T, scores.T, strict=True)):
        order = np.argsort(-genre_scores)
        tie_ends = np.flatnonzero(np.diff(genre_scores[order], append=-np.inf))
        predicted_positives = weights[:, order].cumsum(axis=1)[:, tie_ends]
        true_positives = (weights[:, order] * genre_targets[order]).cumsum(axis=1)[:, tie_ends]
        false_positives, new_positives = (
            predicted_positives - true_positives,
            np.diff(true_positives, prepend=0),
        )
        pair_counts = true_positives[:, -1] * false_positives[:, -1]
        concordant_pairs = (
            np.diff(false_positives, prepend=0) * (true_positives - new_positives / 2)
        ).sum(axis=1)
        roc_aucs[:, genre] = divide_or_nan(concordant_pairs, pair_counts)
        precision = divide_or_nan(
            (new_positives * true_positives / predicted_positives.clip(min=1)).sum(axis=1),
            true_positives[:, -1],
        )
        pr_aucs[:, genre] = np.where(pair_counts > 0, precision, np.nan)
    return {"roc_auc": roc_aucs, "pr_auc": pr_aucs}


def compute_decision_samples(
    targets: Targets, predicted: Targets, weights: Weights
) -> dict[str, Scores]:
    """Return `precision`, `recall` and `f1` as (samples, genres), with NaN where undefined."""
    true_positives, predicted_positives, positives = (
        weights @ mask for mask in (targets & predicted, predicted, targets)
    )
    f1 = np.where(positives > 0, compute_f1(true_positives, predicted_positives, positives), np.nan)
    return {
        "precision": divide_or_nan(true_positives, predicted_positives),
        "recall": divide_or_nan(true_positives, positives),
        "f1": f1,
    }


def average_over_genres(samples: Scores) -> Scores:
    """Return each sample's mean over its non-NaN genres, or NaN if it has none."""
    return divide_or_nan(np.nansum(samples, axis=1), (~np.isnan(samples)).sum(axis=1))


def compute_confidence_interval(samples: Scores) -> tuple[float, float] | None:
    """Return the 95% percentile interval of the non-NaN `samples`, or None if there are none."""
    if np.isnan(samples).all():
        return None
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    return float(low), float(high)


def divide_or_nan(numerator: NDArray[Any], denominator: NDArray[Any]) -> Scores:
    """Return the elementwise quotient, with NaN where `denominator` is zero."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))
