"""Trains a network on all folds but one, which provides early stopping and held-out logits."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from genretag.shared.errors import GenretagError
from genretag.shared.networks.mlp import Mlp
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.evaluation.metrics import compute_ranking_metrics
from genretag.trainer.training.loop import Schedule, TrainingState, Validation, run_training_loop
from genretag.trainer.training.outputs import FittedProbe
from genretag.trainer.training.record import TrainingCurve

MAX_POSITIVE_WEIGHT = 20
CHECKPOINT_RETENTION_DAYS = 30

ForwardFunction = Callable[[Indices, np.random.Generator | None], Tensor]
"""Returns the logits of the given rows. The generator is None in validation."""
LossFunction = Callable[[Tensor, Indices], Tensor]
"""Returns the loss of the logits of the given rows."""


class TooFewSongsError(GenretagError):
    """The training data is too small for the recipe, or for a specialist."""


def train_network(
    name: str,
    network: nn.Module,
    compute_logits: ForwardFunction,
    probe_layers: nn.Linear | Mlp,
    data: TrainingData,
    schedule: Schedule,
    *,
    feature_names: Sequence[str],
    checkpoint_key: object = None,
    compute_loss: LossFunction | None = None,
) -> tuple[FittedProbe, TrainingCurve]:
    """Train `network`, and return `probe_layers` as a probe, with the training curve.

    `feature_names` lists the features that `compute_logits` reads. `checkpoint_key` holds any other
    value that affects the result; its `repr` is hashed into the checkpoint's name. Raise
    `TooFewSongsError` if the training or the validation split has too few songs.
    """
    available_mask = np.all(
        [data.features[feature_name].is_available for feature_name in feature_names], axis=0
    )
    train_rows = np.flatnonzero(available_mask & data.train_mask & ~data.validation_mask)
    scored_rows = np.flatnonzero(available_mask & data.validation_mask)
    metric_mask = data.train_mask[scored_rows]
    if len(train_rows) < 2 or not metric_mask.any():
        raise TooFewSongsError(
            f"Too few artists have the input of {name} for a training and a validation split. "
            "Label more artists' songs, or use the default recipe."
        )
    network.to(data.device)
    compute_loss = compute_loss or _build_balanced_loss(data, train_rows)

    def run_validation() -> Validation:
        batches = np.array_split(scored_rows, -(-len(scored_rows) // schedule.batch_size))
        logits = torch.cat([compute_logits(batch, None).float() for batch in batches])
        validation_logits = logits[torch.from_numpy(metric_mask)]
        validation_loss = compute_loss(validation_logits, scored_rows[metric_mask]).item()
        metrics = compute_ranking_metrics(
            data.targets[scored_rows[metric_mask]], validation_logits.sigmoid().cpu().numpy()
        )
        return Validation({"loss": round(validation_loss, 4), **metrics}, logits.cpu())

    # With the field names in the hash, a checkpoint of another format is never opened.
    state_fields = [field.name for field in fields(TrainingState)]
    identity = hashlib.sha256(
        repr((name, schedule, checkpoint_key, data.seed, state_fields)).encode()
    )
    for array in (train_rows, scored_rows, metric_mask, data.targets, data.top_label_indices):
        identity.update(array.tobytes())
    for feature_name in feature_names:
        identity.update(data.features[feature_name].fingerprint)
    state = run_training_loop(
        network,
        train_rows,
        lambda batch, rng: compute_loss(compute_logits(batch, rng).float(), batch),
        run_validation,
        schedule,
        seed=data.seed,
        checkpoint=_prepare_checkpoint_path(
            data.checkpoint_directory, f"{name}-{identity.hexdigest()[:16]}"
        ),
        on_step=lambda step, step_count: data.progress(f"Training {name}", step, step_count),
    )
    held_out_logits = np.full(data.targets.shape, np.nan, np.float32)
    held_out_logits[scored_rows] = state.best_logits.numpy()
    return FittedProbe(_export_probe_tensors(probe_layers), held_out_logits), state.curve


def _build_balanced_loss(data: TrainingData, train_rows: Indices) -> LossFunction:
    """Return binary cross-entropy with each genre's positives weighted by their inverse rate."""
    targets = torch.from_numpy(data.targets).float().to(data.device)
    positives = targets[train_rows].sum(dim=0)
    weights = ((len(train_rows) - positives + 1) / (positives + 1)).clamp(max=MAX_POSITIVE_WEIGHT)
    return lambda logits, batch: fn.binary_cross_entropy_with_logits(
        logits, targets[batch], pos_weight=weights
    )


def _export_probe_tensors(probe_layers: nn.Linear | Mlp) -> dict[str, Tensor]:
    """Return the parameters of `probe_layers` under the names that `Probe` expects."""
    layers = (
        {"": probe_layers}
        if isinstance(probe_layers, nn.Linear)
        else {"": probe_layers.output, **_get_hidden_layers(probe_layers)}
    )
    tensors = {}
    for suffix, layer in layers.items():
        tensors[f"weight{suffix}"] = layer.get_parameter("weight").detach().cpu().T.contiguous()
        tensors[f"bias{suffix}"] = layer.get_parameter("bias").detach().cpu().clone()
    return tensors


def _get_hidden_layers(mlp: Mlp) -> dict[str, nn.Module]:
    return {str(layer_number): layer for layer_number, layer in enumerate(mlp.hidden, start=1)}


def _prepare_checkpoint_path(directory: Path, name: str) -> Path:
    """Return the path of the checkpoint `name`, after deleting other checkpoints that expired."""
    for path in directory.glob("*"):
        if (
            path.stem != name
            and time.time() - path.stat().st_mtime > CHECKPOINT_RETENTION_DAYS * 86400
        ):
            path.unlink(missing_ok=True)
    return directory / f"{name}.pt"
