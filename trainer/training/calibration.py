"""Fits the calibration that combines the probes' logits into probabilities."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as fn

from genretag.shared.manifest import MODALITIES
from genretag.shared.networks.head import Calibration
from genretag.shared.song import InputKind


def fit_calibrations(
    logits: Tensor,
    probe_inputs: Sequence[set[InputKind]],
    targets: Tensor,
    train_mask: Tensor,
    *,
    exclusive: bool,
) -> dict[str, tuple[Calibration, Tensor]]:
    """Return each modality's calibration, and the mask of the songs that it can score.

    `logits` is held-out, (songs, probes, genres), and NaN where a probe has no output.
    `probe_inputs` has each probe's input kinds. Only the songs in `train_mask` are fitted to. A
    joint probe of both inputs replaces the single-input probes in the modality `both`. `exclusive`
    constrains the calibration to a softmax.
    """
    calibrations: dict[str, tuple[Calibration, Tensor]] = {}
    for modality, input_kinds in MODALITIES.items():
        required = set(input_kinds)
        has_exact_probe = required in probe_inputs
        probe_mask = torch.tensor(
            [kinds == required if has_exact_probe else kinds < required for kinds in probe_inputs]
        )
        is_supported = required.issubset(set().union(*probe_inputs))
        song_mask = _find_scored_songs(logits, probe_mask) & is_supported
        fit_mask = song_mask & train_mask
        if has_exact_probe or len(input_kinds) == 1:
            probe_weights = (probe_mask / probe_mask.sum().clamp(min=1))[:, None].expand(
                logits.shape[1:]
            )
            competition = torch.tensor([1.0 if exclusive else 0.5])
            log_rate = _compute_log_rate(targets[train_mask])
            prior = Calibration(probe_weights, log_rate, competition, torch.zeros_like(log_rate))
        else:
            prior = _combine_independent(
                [calibrations[input_kind][0] for input_kind in input_kinds], targets[train_mask]
            )
        if fit_mask.any():
            masked_logits = torch.where(probe_mask[:, None], logits[fit_mask], 0)
            prior = _fit_calibration(masked_logits, targets[fit_mask], prior, exclusive)
        calibrations[modality] = prior, song_mask
    return calibrations


def _find_scored_songs(logits: Tensor, probe_mask: Tensor) -> Tensor:
    """Return the mask of the songs that have logits from every probe in `probe_mask`."""
    return (~logits[:, probe_mask].isnan().all(dim=2)).all(dim=1)


def minimize_loss(compute_loss: Callable[[], Tensor], parameters: Sequence[Tensor]) -> None:
    """Minimize `compute_loss()` over `parameters` in place, with L-BFGS."""
    optimizer = torch.optim.LBFGS(parameters, max_iter=200, line_search_fn="strong_wolfe")

    def compute_gradients() -> Tensor:
        optimizer.zero_grad()
        loss = compute_loss()
        torch.autograd.backward(loss)
        return loss

    optimizer.step(compute_gradients)


def _fit_calibration(
    logits: Tensor, targets: Tensor, prior: Calibration, exclusive: bool
) -> Calibration:
    """Return the MAP calibration, parameterized as unit-variance Gaussian deltas from `prior`."""
    known_mask = ~logits.isnan().any(dim=1)
    logits = logits.nan_to_num()
    # Platt's target smoothing prevents overconfidence on a few separable songs.
    positives, negatives = targets.sum(dim=0), (~targets).sum(dim=0)
    smoothed_targets = torch.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    scale = torch.zeros(len(prior.probe_weights), 1, requires_grad=True)
    probe_weights, bias, competition, offset = (
        torch.zeros_like(parameter, requires_grad=True) for parameter in prior
    )
    deltas = [scale, probe_weights, bias, competition, offset]

    def build_calibration() -> Calibration:
        return Calibration(
            prior.probe_weights * (scale + 0.15 * probe_weights).exp(),
            prior.bias + bias,
            prior.competition + (0 if exclusive else 0.5) * competition,
            prior.offset + (0 if exclusive else 2) * offset,
        )

    def compute_loss() -> Tensor:
        losses = fn.binary_cross_entropy_with_logits(
            build_calibration().compute_log_odds(logits), smoothed_targets, reduction="none"
        )
        data_loss = losses[known_mask].sum()
        return (data_loss + 0.5 * sum(delta.square().sum() for delta in deltas)) / len(targets)

    minimize_loss(compute_loss, deltas)
    return Calibration(*(parameter.detach() for parameter in build_calibration()))


def _combine_independent(calibrations: Sequence[Calibration], targets: Tensor) -> Calibration:
    """Return the prior for both inputs, assuming that they are conditionally independent."""
    total = Calibration(*(torch.stack(parts).sum(0) for parts in zip(*calibrations, strict=True)))
    bias = total.bias - (len(calibrations) - 1) * _compute_log_rate(targets)
    return Calibration(
        total.probe_weights,
        bias,
        total.competition / len(calibrations),
        total.offset / len(calibrations),
    )


def _compute_log_rate(targets: Tensor) -> Tensor:
    """Return the logarithm of each genre's smoothed positive rate."""
    return ((targets.sum(dim=0) + 0.1) / (len(targets) + 0.2)).log()
