"""A training loop with early stopping and exact resumption from checkpoints."""

import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from genretag.shared.devices import create_autocast, supports_dtype
from genretag.trainer.training.record import TrainingCurve

log = logging.getLogger(__name__)

WARM_UP_FRACTION = 0.05
MAX_CHECKPOINT_TIME_FRACTION, MIN_CHECKPOINT_INTERVAL_SECONDS = 0.02, 2


@dataclass(frozen=True)
class Schedule:
    """Hyperparameters of AdamW with linear warm-up and linear decay of the learning rate."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    early_stopping_patience: int = 5
    """The number of consecutive validations without improvement at which training stops."""
    validate_every: int = 1
    """The validation interval, in epochs."""
    output_learning_rate: float | None = None
    """The learning rate of the `output` submodule, if it differs, as in fine-tuning."""
    use_cpu_bfloat16: bool = False
    """Whether a CPU with bfloat16 trains in mixed precision, which suits large networks."""


@dataclass
class Validation:
    """The metrics and logits of one pass over the validation songs."""

    metrics: dict[str, float]
    """Validations are ranked by highest `pr_auc`, and then by lowest `loss`."""
    logits: Tensor


@dataclass
class TrainingState:
    """The content of a checkpoint, which is keyed by these field names."""

    step: int = 0
    finished: bool = False
    losses: list[float] = field(default_factory=list)
    """The training losses since the last validation."""
    curve: TrainingCurve = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    best_logits: Tensor = field(default_factory=torch.Tensor)
    component_states: list[dict[str, Any]] = field(default_factory=list)
    """The state dicts of the network, optimizer, scheduler and gradient scaler, until finished."""


def run_training_loop(
    network: nn.Module,
    rows: NDArray[np.intp],
    compute_loss: Callable[[NDArray[np.intp], np.random.Generator], Tensor],
    run_validation: Callable[[], Validation],
    schedule: Schedule,
    *,
    seed: int,
    checkpoint: Path,
    on_step: Callable[[int, int], None],
) -> TrainingState:
    """Train `network` on `rows`, and leave it with the weights of its best validation.

    Resume from the file `checkpoint` if it exists; a finished checkpoint is only loaded. `on_step`
    receives the completed and total step counts.
    """
    device = next(network.parameters()).device
    # Batch normalization requires at least two rows in each batch.
    batch_count = min(math.ceil(len(rows) / schedule.batch_size), len(rows) // 2)
    step_count = schedule.epochs * batch_count
    optimizer = _build_optimizer(network, schedule)
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / (WARM_UP_FRACTION * step_count), 1 - step / step_count),
    )
    autocast_dtype = None
    if device.type == "cuda" or schedule.use_cpu_bfloat16:
        dtypes = (torch.bfloat16, torch.float16)
        autocast_dtype = next((dtype for dtype in dtypes if supports_dtype(dtype, device)), None)
    scaler = torch.GradScaler("cuda", enabled=device.type == "cuda")
    components: list[Any] = [network, optimizer, scheduler, scaler]

    state = (
        TrainingState(**torch.load(checkpoint, "cpu")) if checkpoint.exists() else TrainingState()
    )
    for component, component_state in zip(components, state.component_states, strict=False):
        if component_state:
            component.load_state_dict(component_state)
    if state.step and not state.finished:
        log.info("Resuming at step %d of %d.", state.step, step_count)
    next_checkpoint_time = time.monotonic() + MIN_CHECKPOINT_INTERVAL_SECONDS
    while not state.finished:
        # Every generator is seeded from the step index, so no generator state is checkpointed.
        epoch, batch_index = divmod(state.step, batch_count)
        shuffled_rows = np.random.default_rng([seed, epoch]).permutation(rows)
        rng = np.random.default_rng([seed, epoch, batch_index + 1])
        torch.manual_seed(rng.integers(1 << 62))
        network.train()
        with create_autocast(device, autocast_dtype):
            loss = compute_loss(np.array_split(shuffled_rows, batch_count)[batch_index], rng)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        scheduler.step()
        state.step += 1
        state.losses.append(loss.item())
        on_step(state.step, step_count)

        if state.step % (batch_count * schedule.validate_every) == 0 or state.step == step_count:
            network.eval()
            with torch.no_grad(), create_autocast(device, autocast_dtype):
                validations_since_best = _record_validation(
                    state, epoch + 1, run_validation(), network
                )
            state.finished = (
                state.step == step_count
                or validations_since_best >= schedule.early_stopping_patience
            )
        if (save_start_time := time.monotonic()) > next_checkpoint_time or state.finished:
            state.component_states = (
                [] if state.finished else [component.state_dict() for component in components]
            )
            _save_checkpoint(state, checkpoint)
            interval_seconds = (time.monotonic() - save_start_time) / MAX_CHECKPOINT_TIME_FRACTION
            next_checkpoint_time = time.monotonic() + max(
                interval_seconds, MIN_CHECKPOINT_INTERVAL_SECONDS
            )
    network.load_state_dict(state.best_weights)
    network.eval()
    return state


def _build_optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    output_parameters: list[Tensor] = []
    body_parameters: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            (output_parameters if "output" in name.split(".")[:2] else body_parameters).append(
                parameter
            )
    groups: list[dict[str, Any]] = [
        {"params": body_parameters},
        {
            "params": output_parameters,
            "lr": schedule.output_learning_rate or schedule.learning_rate,
        },
    ]
    return torch.optim.AdamW(
        groups, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )


def _record_validation(
    state: TrainingState, epoch: int, validation: Validation, network: nn.Module
) -> int:
    """Append `validation` to the curve, and return the number of validations since the best."""
    mean_loss = float(np.mean(state.losses))
    state.curve.append({"epoch": epoch, "training_loss": round(mean_loss, 4), **validation.metrics})
    state.losses = []
    ranks = [(point.get("pr_auc", 0), -point["loss"]) for point in reversed(state.curve)]
    if not (validations_since_best := ranks.index(max(ranks))):
        state.best_weights = {
            name: tensor.detach().cpu().clone() for name, tensor in network.state_dict().items()
        }
        state.best_logits = validation.logits
    return validations_since_best


def _save_checkpoint(state: TrainingState, checkpoint: Path) -> None:
    """Write `state` to `checkpoint` atomically."""
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = checkpoint.with_suffix(f".{os.getpid()}")
    torch.save(vars(state), temporary_path)
    temporary_path.replace(checkpoint)
