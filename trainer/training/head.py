"""Builds a head from a recipe's probes by fitting the calibration and then the thresholds."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from genretag.shared.manifest import DecisionRule
from genretag.shared.networks.head import CALIBRATION_KEYS, Calibration, Head
from genretag.shared.part_names import ProbeName
from genretag.shared.postprocessing.thresholds import select_genres
from genretag.shared.review.held_out import NOT_SCORED
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Mask
from genretag.trainer.evaluation.metrics import Scores, Targets
from genretag.trainer.training.calibration import fit_calibrations
from genretag.trainer.training.outputs import FitResult
from genretag.trainer.training.thresholds import fit_decision_rule


@dataclass
class HeldOutPredictions:
    """Each song's predictions from probes that were fitted without its fold."""

    scored_mask: Mask
    scores: Scores
    predicted: Targets
    undecided_mask: Mask
    modality_indices: NDArray[np.int8]
    """Indices into `MODALITIES`, or `NOT_SCORED`."""


@dataclass
class FittedModel:
    """A generalist or specialist, with its held-out predictions."""

    fit_result: FitResult
    head: Head
    decision: DecisionRule
    held_out: HeldOutPredictions


def fit_head(
    fit_result: FitResult, data: TrainingData, precision: float | None, parents: list[int | None]
) -> FittedModel:
    """Fit the calibration and the decision rule to the held-out logits of `fit_result`.

    `precision` is the target of the thresholds; see `fit_decision_rule`. `parents` has the index of
    each genre's parent in the taxonomy.
    """
    probe_names, targets = sorted(fit_result.probes), data.targets
    logits = torch.from_numpy(
        np.stack([fit_result.probes[name].held_out_logits for name in probe_names], axis=1)
    )
    probe_inputs = [
        {
            fit_result.encoders[encoder_name].input
            for encoder_name in ProbeName.parse_name(name).encoders
        }
        for name in probe_names
    ]
    exclusive = targets.shape[1] > 1 and bool((targets.sum(axis=1) == 1).all())
    calibrations = fit_calibrations(
        logits,
        probe_inputs,
        torch.from_numpy(targets),
        torch.from_numpy(data.train_mask),
        exclusive=exclusive,
    )
    scores_by_modality = {
        modality: (
            song_mask.numpy(),
            calibration.compute_log_odds(logits.nan_to_num()).sigmoid().numpy(),
        )
        for modality, (calibration, song_mask) in calibrations.items()
    }
    training_scores = {
        modality: (targets[song_mask & data.train_mask], scores[song_mask & data.train_mask])
        for modality, (song_mask, scores) in scores_by_modality.items()
    }
    decision = replace(
        fit_decision_rule(training_scores, exclusive=exclusive, precision=precision),
        parents=parents,
    )

    tensors = stack_calibrations([calibration for calibration, _ in calibrations.values()])
    for name, probe in fit_result.probes.items():
        tensors |= {f"{name}.{key}": tensor.contiguous() for key, tensor in probe.tensors.items()}
    return FittedModel(
        fit_result,
        Head(tensors),
        decision,
        predict_held_out(scores_by_modality, decision, targets),
    )


def stack_calibrations(calibrations: list[Calibration]) -> dict[str, torch.Tensor]:
    """Return the head's calibration tensors, given one calibration for each of `MODALITIES`."""
    parts = zip(CALIBRATION_KEYS, zip(*calibrations, strict=True), strict=True)
    return {key: torch.stack(values).float() for key, values in parts}


def predict_held_out(
    scores_by_modality: dict[str, tuple[Mask, Scores]], decision: DecisionRule, targets: Targets
) -> HeldOutPredictions:
    """Apply `decision` to each song's scores, in the modality that inference would use."""
    predictions = HeldOutPredictions(
        scored_mask=np.zeros(len(targets), bool),
        scores=np.zeros(targets.shape),
        predicted=np.zeros_like(targets),
        undecided_mask=np.zeros(len(targets), bool),
        modality_indices=np.full(len(targets), NOT_SCORED, np.int8),
    )
    # In reverse order, `both` comes first and so takes precedence over a single input.
    for index, (modality, (song_mask, scores)) in reversed(
        [*enumerate(scores_by_modality.items())]
    ):
        predictions.modality_indices[song_mask & ~predictions.scored_mask] = index
        for row in np.flatnonzero(song_mask & ~predictions.scored_mask):
            genre_indices = select_genres(scores[row].tolist(), modality, decision)
            predictions.scores[row], predictions.undecided_mask[row] = (
                scores[row],
                genre_indices is None,
            )
            predictions.predicted[row, genre_indices or []] = True
        predictions.scored_mask |= song_mask
    return predictions
