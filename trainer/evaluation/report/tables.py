"""Builds the rows of the report's tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genretag.shared.song import Song
from genretag.trainer.evaluation import bootstrap
from genretag.trainer.evaluation.metrics import find_top1_hits
from genretag.trainer.evaluation.prediction_arrays import Predictions

MAX_FALSE_POSITIVES = 25


class Estimate(NamedTuple):
    """A metric and its 95% confidence interval. Each is None where undefined."""

    value: float | None
    interval: tuple[float, float] | None


class MetricsRow(NamedTuple):
    """The metrics of one model, genre, language or modality."""

    name: str
    song_count: int
    metrics: dict[str, Estimate]


class FalsePositive(NamedTuple):
    """A predicted genre that is not among the song's labels."""

    song: Song
    genre: str
    score: float


def build_overall_row(name: str, predictions: Predictions, artists: list[str]) -> MetricsRow:
    """Return the metrics over all genres. `artists` has the artist hash of each song."""
    weights, targets = bootstrap.resample_artists(artists), predictions.targets
    predicted = predictions.predicted
    genre_samples = bootstrap.compute_auc_samples(targets, predictions.scores, weights)
    genre_samples["f1"] = bootstrap.compute_decision_samples(targets, predicted, weights)["f1"]
    samples = {
        metric: bootstrap.average_over_genres(values) for metric, values in genre_samples.items()
    }
    ratios: dict[str, tuple[NDArray[Any], NDArray[Any]]] = {
        "top1": (find_top1_hits(targets, predictions.scores), targets.any(axis=1)),
        "tag_precision": ((targets & predicted).sum(axis=1), predicted.sum(axis=1)),
        "undecided": (predictions.undecided_mask, np.ones(len(targets))),
    }
    for metric, (numerator, denominator) in ratios.items():
        samples[metric] = bootstrap.divide_or_nan(weights @ numerator, weights @ denominator)
    values = predictions.compute_metrics() | {"undecided": float(predictions.undecided_mask.mean())}
    estimates = {
        metric: Estimate(values.get(metric), bootstrap.compute_confidence_interval(samples[metric]))
        for metric in samples
    }
    return MetricsRow(name, len(targets), estimates)


def build_genre_rows(
    predictions: Predictions, genres: Sequence[str], artists: list[str]
) -> list[MetricsRow]:
    """Return a row for each genre with a positive song. `artists` has each song's artist hash."""
    weights, targets = bootstrap.resample_artists(artists), predictions.targets
    samples = bootstrap.compute_auc_samples(targets, predictions.scores, weights)
    samples |= bootstrap.compute_decision_samples(targets, predictions.predicted, weights)
    rows = []
    for genre_index in np.flatnonzero(targets.any(axis=0)).tolist():
        values = predictions.compute_genre_metrics(genre_index)
        estimates = {
            metric: Estimate(
                values.get(metric),
                bootstrap.compute_confidence_interval(samples[metric][:, genre_index]),
            )
            for metric in samples
        }
        rows.append(MetricsRow(genres[genre_index], int(values["songs"]), estimates))
    return rows


def find_false_positives(
    songs: Sequence[Song], predictions: Predictions, genres: Sequence[str]
) -> list[FalsePositive]:
    """Return the `MAX_FALSE_POSITIVES` highest-scoring false positives, at most one per song."""
    false_scores = np.where(predictions.predicted & ~predictions.targets, predictions.scores, 0)
    false_positives = [
        FalsePositive(song, genres[int(scores.argmax())], float(scores.max()))
        for song, scores in zip(songs, false_scores, strict=True)
        if scores.any()
    ]
    return sorted(false_positives, key=lambda row: -row.score)[:MAX_FALSE_POSITIVES]
