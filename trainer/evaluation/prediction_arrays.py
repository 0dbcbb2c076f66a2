"""Results as arrays, for computing metrics. It does not import torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from genretag.shared.postprocessing.context import Indices, Mask
from genretag.shared.result import Result
from genretag.shared.taxonomy import compute_genre_key
from genretag.trainer.data.targets import build_label_matrix, get_top_label_indices
from genretag.trainer.evaluation.metrics import (
    Scores,
    Targets,
    compute_f1,
    compute_genre_metrics,
    compute_ranking_metrics,
    compute_tag_precision,
    compute_top1,
    round_metrics,
)


@dataclass
class Predictions:
    """Results and their labels, as arrays with a row for each song."""

    targets: Targets
    top_label_indices: Indices
    scores: Scores
    predicted: Targets
    undecided_mask: Mask

    @classmethod
    def from_results(cls, results: Sequence[Result], genres: Sequence[str]) -> Self:
        """Convert `results` to arrays whose columns are `genres`."""
        labels = [result.labels for result in results]
        return cls(
            targets=build_label_matrix(labels, genres),
            top_label_indices=get_top_label_indices(labels, genres),
            scores=build_score_matrix(results, genres),
            predicted=build_label_matrix([result.predicted for result in results], genres),
            undecided_mask=np.array([result.status != "tagged" for result in results]),
        )

    def __getitem__(self, rows: Indices | Mask) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def compute_metrics(self) -> dict[str, float]:
        """Return the ranking metrics, macro-averaged `f1` and `tag_precision`.

        With several genres, add the top-1 accuracy against each song's first two labels,
        `either_label`, and against its first, `primary_label`.
        """
        targets, predicted = self.targets, self.predicted
        f1 = compute_f1((targets & predicted).sum(0), predicted.sum(0), targets.sum(0))
        metrics = {"f1": float(f1[targets.any(axis=0)].mean()) if targets.any() else 0.0}
        if targets.shape[1] > 1 and targets.any():
            label_masks = self.top_label_indices[:, :, None] == np.arange(targets.shape[1])
            metrics["either_label"] = compute_top1(label_masks.any(axis=1), self.scores)
            metrics["primary_label"] = compute_top1(label_masks[:, 0], self.scores)
        return (
            compute_ranking_metrics(targets, self.scores)
            | round_metrics(metrics)
            | {"tag_precision": compute_tag_precision(targets, predicted)}
        )

    def compute_genre_metrics(self, genre_index: int) -> dict[str, float]:
        """Return the positive count and the metrics of one genre."""
        return compute_genre_metrics(
            self.targets[:, genre_index],
            self.scores[:, genre_index],
            self.predicted[:, genre_index],
        )


def build_score_matrix(results: Sequence[Result], genres: Sequence[str]) -> Scores:
    """Return the (songs, genres) scores. A missing score is 0, which penalizes the model."""
    scores_by_key = (
        {compute_genre_key(genre): score for genre, score in (result.scores or {}).items()}
        for result in results
    )
    return np.array(
        [
            [scores.get(compute_genre_key(genre), 0.0) for genre in genres]
            for scores in scores_by_key
        ]
    )
