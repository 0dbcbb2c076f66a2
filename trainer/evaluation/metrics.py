"""Ranking and decision metrics. Matrices are (songs, genres) unless stated otherwise."""

from collections.abc import Mapping
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

Targets = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]
Counts = NDArray[Any] | np.integer[Any]


def find_measurable_genres(targets: Targets) -> NDArray[np.intp]:
    """Return the indices of the genres with both positive and negative songs."""
    return np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0))


def compute_pr_auc(targets: Targets, scores: Scores) -> float:
    """Return the macro-averaged average precision, or NaN if no genre is measurable."""
    precisions = [
        average_precision_score(targets[:, genre], scores[:, genre])
        for genre in find_measurable_genres(targets)
    ]
    return float(np.mean(precisions)) if precisions else np.nan


def compute_f1(true_positives: Counts, predicted_positives: Counts, positives: Counts) -> Scores:
    """Return the elementwise F1 of these counts, or 0 where all are zero.

    The counts may be weighted, or scaled by a common factor.
    """
    return np.asarray(2 * true_positives / np.maximum(predicted_positives + positives, 1e-9))


def find_top1_hits(targets: Targets, scores: Scores) -> NDArray[np.bool_]:
    """Return the mask of the songs whose top-scoring genre is a target. All-zero scores miss."""
    hit_mask = targets[np.arange(len(targets)), scores.argmax(axis=1)]
    return np.asarray(hit_mask & scores.any(axis=1))


def compute_top1(targets: Targets, scores: Scores) -> float:
    """Return the top-1 accuracy over the songs that have a target, of which there must be one."""
    return float(find_top1_hits(targets, scores)[targets.any(axis=1)].mean())


def compute_ranking_metrics(targets: Targets, scores: Scores) -> dict[str, float]:
    """Return macro-averaged `roc_auc` and `pr_auc`, and `top1`, omitting any that is undefined."""
    metrics: dict[str, SupportsFloat] = {}
    if len(genres := find_measurable_genres(targets)):
        roc_aucs = [roc_auc_score(targets[:, genre], scores[:, genre]) for genre in genres]
        metrics["roc_auc"] = np.mean(roc_aucs)
        metrics["pr_auc"] = compute_pr_auc(targets, scores)
    if targets.shape[1] > 1 and targets.any():
        metrics["top1"] = compute_top1(targets, scores)
    return round_metrics(metrics)


def compute_genre_metrics(targets: Targets, scores: Scores, predicted: Targets) -> dict[str, float]:
    """Return the positive count and the metrics of one genre. The arguments are (songs,)."""
    true_positives = (targets & predicted).sum()
    decision_metrics = {
        "precision": true_positives / max(int(predicted.sum()), 1),
        "recall": true_positives / max(int(targets.sum()), 1),
        "f1": compute_f1(true_positives, predicted.sum(), targets.sum()),
    }
    return (
        {"songs": int(targets.sum())}
        | compute_ranking_metrics(targets[:, None], scores[:, None])
        | round_metrics(decision_metrics)
    )


def compute_tag_precision(targets: Targets, predicted: Targets) -> float:
    """Return the micro-averaged precision: the fraction of predicted tags that are targets."""
    return round(float((targets & predicted).sum() / max(int(predicted.sum()), 1)), 4)


def round_metrics(metrics: Mapping[str, SupportsFloat]) -> dict[str, float]:
    """Round each value to the four decimals that are stored and printed."""
    return {name: round(float(value), 4) for name, value in metrics.items()}
