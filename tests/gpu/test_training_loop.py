"""Training on each device: in mixed precision on CUDA, and resumed after an interruption."""

import numpy as np
import pytest
import torch
from torch.nn import functional as fn

from genretag.shared.devices import supports_dtype
from genretag.shared.networks.filters import apply_reference_filters
from genretag.shared.networks.mlp import Mlp
from genretag.shared.networks.spectro_cnn import SpectroCnn
from genretag.trainer.training import loop
from genretag.trainer.training.loop import Schedule, Validation, run_training_loop


def train_mlp(device, checkpoint, schedule, *, noise=0.0, on_step=lambda *_: None):
    torch.manual_seed(0)
    x = torch.randn(300, 20).to(device)
    y = (x[:, :1] + noise * torch.randn(300, 1).to(device) > 0).float()
    network, dtypes = Mlp([20, 64], 1, dropout=0.2).to(device), set()

    def compute_loss(rows, _):
        dtypes.add((logits := network(x[rows])).dtype)
        return fn.binary_cross_entropy_with_logits(logits.float(), y[rows])

    def run_validation():
        return Validation(
            {"loss": compute_loss(np.arange(100), None).item()}, network(x[:100]).cpu()
        )

    fit_result = run_training_loop(
        *(network, np.arange(100, 300), compute_loss, run_validation, schedule),
        seed=0,
        checkpoint=checkpoint,
        on_step=on_step,
    )
    with torch.no_grad():
        return fit_result, run_validation().metrics["loss"], dtypes


@pytest.mark.parametrize("use_cpu_bfloat16", [False, True])
def test_training_converges_in_the_expected_precision(device, tmp_path, use_cpu_bfloat16):
    schedule = Schedule(20, batch_size=32, learning_rate=0.01, use_cpu_bfloat16=use_cpu_bfloat16)
    _, loss, dtypes = train_mlp(device, tmp_path / "a.pt", schedule)
    assert loss < 0.2
    assert bool(dtypes - {torch.float32}) == (
        device.type == "cuda" or (use_cpu_bfloat16 and supports_dtype(torch.bfloat16, device))
    )


def test_early_stopping_restores_the_best_weights(device, tmp_path):
    fit_result, loss, _ = train_mlp(
        device, tmp_path / "a.pt", Schedule(200, 32, 0.01, early_stopping_patience=3), noise=2
    )
    assert len(fit_result.curve) < 50
    assert loss == pytest.approx(fit_result.curve[-4]["loss"], abs=0.01)
    assert fit_result.curve[-4]["loss"] == min(point["loss"] for point in fit_result.curve)


def test_resumed_run_matches_an_uninterrupted_run(device, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "MIN_CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(loop, "MAX_CHECKPOINT_TIME_FRACTION", 1e9)
    schedule, steps = Schedule(epochs=5, batch_size=32, learning_rate=0.01), []

    def raise_interrupt(step, _):
        if step == 18:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_mlp(device, tmp_path / "a.pt", schedule, on_step=raise_interrupt)
    resumed = train_mlp(
        device, tmp_path / "a.pt", schedule, on_step=lambda step, _: steps.append(step)
    )
    assert steps == list(range(18, 36))
    uninterrupted = train_mlp(device, tmp_path / "b.pt", schedule)
    assert resumed[0].curve == [pytest.approx(point, abs=1e-4) for point in uninterrupted[0].curve]


def test_spectro_cnn_matches_table_one_and_the_reference_filters(device):
    network, x = SpectroCnn(1).eval(), torch.randn(2, 200, 128)
    assert sum(filters.out_channels for filters in network.front) == 608
    for filters in network.front:
        optimized, reference = filters(x), apply_reference_filters(x, filters.weight[:, 0])
        np.testing.assert_allclose(optimized.detach(), reference.detach(), atol=1e-4)
        gradients = [
            torch.autograd.grad(y.mean(), filters.weight)[0] for y in (optimized, reference)
        ]
        np.testing.assert_allclose(*gradients, atol=1e-3)
    with torch.no_grad():
        expected = network.compute_embedding(x)
        assert expected.shape == (2, 700)
        np.testing.assert_allclose(
            network.to(device).compute_embedding(x.to(device)).cpu(), expected, atol=5e-3
        )
