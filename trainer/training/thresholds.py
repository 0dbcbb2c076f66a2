"""Fits decision thresholds to held-out scores."""

from collections.abc import Mapping

import numpy as np
from sklearn.metrics import precision_recall_curve

from genretag.shared.manifest import CONTEXT_MODALITY, DecisionRule
from genretag.trainer.evaluation.metrics import Scores, Targets, compute_f1, find_measurable_genres

DEFAULT_FLOOR = 0.2
UNREACHABLE_THRESHOLD = 1.01
MIN_F1_THRESHOLD = 0.15
MIN_ARGMAX_SONGS = 50


def fit_decision_rule(
    held_out: Mapping[str, tuple[Targets, Scores]], *, exclusive: bool, precision: float | None
) -> DecisionRule:
    """Fit thresholds that reach `precision`, or that maximize F1 if `precision` is None.

    `held_out` has the targets and the calibrated scores of each modality.
    """
    is_binary = next(iter(held_out.values()))[0].shape[1] == 1
    if precision is None:
        thresholds = {
            modality: _fit_f1_thresholds(
                *pair, use_argmax=exclusive and modality == CONTEXT_MODALITY
            )
            for modality, pair in held_out.items()
        }
        return DecisionRule(
            thresholds, UNREACHABLE_THRESHOLD if is_binary else DEFAULT_FLOOR, exclusive
        )
    thresholds = {
        modality: [
            _fit_precision_threshold(precision, *column)
            for column in zip(targets.T, scores.T, strict=True)
        ]
        for modality, (targets, scores) in held_out.items()
    }
    return DecisionRule(
        thresholds, round(1 - precision, 4) if is_binary else UNREACHABLE_THRESHOLD, exclusive
    )


def _fit_f1_thresholds(targets: Targets, scores: Scores, *, use_argmax: bool) -> list[float]:
    """Return half of each genre's maximum F1, and at least `MIN_F1_THRESHOLD`.

    That is the F1-optimal threshold for calibrated scores, and it has a lower variance than the
    empirical argmax on few songs. With `use_argmax`, a genre with `MIN_ARGMAX_SONGS` gets the
    argmax: context sharpens exclusive scores, which undervalues a rare genre's atypical artists.
    """
    thresholds = [0.5] * targets.shape[1]
    for genre in find_measurable_genres(targets):
        precision, recall, candidates = precision_recall_curve(targets[:, genre], scores[:, genre])
        # The three counts, each multiplied by precision * recall / true positives.
        f1 = compute_f1(precision * recall, recall, precision)
        threshold = f1.max() / 2
        if use_argmax and targets[:, genre].sum() >= MIN_ARGMAX_SONGS:
            index = int(f1[:-1].argmax())
            threshold = candidates[max(0, index - 1) : index + 1].mean()
        thresholds[genre] = round(max(MIN_F1_THRESHOLD, float(threshold)), 3)
    return thresholds


def _fit_precision_threshold(precision: float, targets: Targets, scores: Scores) -> float:
    """Return the lowest threshold, at least 0.5, whose Wilson bound (z = 1) reaches `precision`.

    Without held-out songs, return `precision` itself, which relies on the calibration.
    """
    if not len(targets):
        return precision
    precisions, _, thresholds = precision_recall_curve(
        np.append(targets, True), np.append(scores, 0)
    )
    observed_precision, predicted_count = (
        precisions[:-1],
        len(scores) - np.sort(scores).searchsorted(thresholds),
    )
    wilson_lower_bounds = (
        2 * predicted_count * observed_precision
        + 1
        - np.sqrt(1 + 4 * predicted_count * observed_precision * (1 - observed_precision))
    ) / (2 * (predicted_count + 1))
    valid_thresholds = thresholds[wilson_lower_bounds >= precision]
    if not len(valid_thresholds):
        return UNREACHABLE_THRESHOLD
    # The midpoint, so that the whole margin between separable classes is not left undecided.
    next_lower_score = thresholds[thresholds < valid_thresholds[0]].max(initial=0)
    return round(max(0.5, float(valid_thresholds[0] + next_lower_score) / 2), 4)
