"""Compares each recipe on each device with its float32 reference network on the CPU."""

import functools
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pytest
import torch

from genretag.shared import devices
from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.devices import pad_row_count, select_device
from genretag.shared.encoders import base, excerpt_batches, text_transformer
from genretag.shared.encoders.musicnn import FRAME_COUNT, MEL_OPTIONS
from genretag.shared.inference.batcher import Batcher
from genretag.shared.inference.model import Model
from genretag.shared.networks.filters import (
    apply_reference_filters,
    build_optimized_filters,
)
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from harness.random_encoders import build_random_musicnn
from harness.random_model import RECIPES, build_random_version, generate_inputs, wrap_inputs
from harness.reference_model import build_reference_model, score_individually
from tests.gpu.conftest import needs_gpu

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@functools.cache
def build_test_case(recipe):
    """Return a version, inputs for each of its modalities, and their reference scores."""
    version = build_random_version(recipe, small=True)
    inputs = generate_inputs(version, 3)
    for song_inputs in inputs:  # three excerpts cover the same code paths as twelve
        song_inputs |= {name: x[:3] for name, x in song_inputs.items() if isinstance(x, np.ndarray)}
    kinds = {name: spec.preprocessing.input for name, spec in version.manifest.encoders.items()}
    for kind in dict.fromkeys(kinds.values()):
        inputs.append({name: x for name, x in inputs[0].items() if kinds[name] == kind})
    return (
        version,
        inputs,
        score_individually(build_reference_model(version, CPU), wrap_inputs(inputs)),
    )


def score_with_batcher(model, inputs, max_batch_size):
    futures = [Future() for _ in inputs]
    with closing(Batcher(model.device, max_batch_size=max_batch_size, thread_count=2)) as batcher:
        for song, future in zip(wrap_inputs(inputs), futures, strict=True):
            batcher.enqueue_item(model.score_batch, song, future)
        return [future.result().scores for future in futures], batcher.max_batch_size


@torch.no_grad()
def test_spectrogram_and_both_musicnn_networks_match_the_cpu(device):
    samples, network = (
        torch.from_numpy(build_test_case("default")[1][0]["musicnn"][:2]),
        build_random_musicnn(),
    )
    expected_mel = LogMel(**MEL_OPTIONS)(samples)
    expected = network.compute_embedding(expected_mel)
    optimized = OptimizedMusicnn(network, frames=FRAME_COUNT, bands=MEL_OPTIONS["n_mels"]).to(
        device
    )
    mel = LogMel(**MEL_OPTIONS).to(device)(samples.to(device))
    np.testing.assert_allclose(mel.cpu(), expected_mel, atol=5e-3)
    np.testing.assert_allclose(optimized.compute_embedding(mel).cpu(), expected, atol=5e-3)
    np.testing.assert_allclose(network.to(device).compute_embedding(mel).cpu(), expected, atol=5e-3)


def test_modality_is_selected_per_song_in_a_mixed_batch(device):
    version, inputs, _ = build_test_case("default")
    scored = Model(version, device).score_batch(wrap_inputs(inputs))
    assert [song.modality for song in scored] == ["both"] * 3 + ["audio", "lyrics"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_batched_scores_match_the_reference(device, recipe):
    version, inputs, expected = build_test_case(recipe)
    scores, _ = score_with_batcher(Model(version, device), inputs, max_batch_size=8)
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(scores, expected, atol=0.01)


@pytest.mark.parametrize("recipe", ["accurate", "distilgpt2"])
def test_half_precision_and_padded_batches_match_the_reference(recipe, monkeypatch):
    """Emulate the GPU's precision and padding on the CPU."""
    version, inputs, expected = build_test_case(recipe)
    monkeypatch.setattr(base, "supports_dtype", lambda *_: True)
    for module in (excerpt_batches, text_transformer):
        monkeypatch.setattr(module, "pad_row_count", lambda rows, _: pad_row_count(rows, CUDA))
    scores = [song.scores for song in Model(version, CPU).score_batch(wrap_inputs(inputs))]
    assert scores != expected
    np.testing.assert_allclose(scores, expected, atol=0.01)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize("recipe", ["default", "combined"])
def test_onednn_products_match_the_reference(recipe, monkeypatch):
    monkeypatch.setattr(devices, "_PREFERS_ONEDNN", True)
    test_batched_scores_match_the_reference(torch.device("cpu"), recipe)


def test_row_count_is_padded_to_a_power_of_two_only_on_cuda():
    assert {pad_row_count(rows, CUDA) for rows in range(1, 65)} == {1, 2, 4, 8, 16, 32, 64}
    assert all(pad_row_count(n, CPU) == n <= pad_row_count(n, CUDA) for n in range(65))


@pytest.mark.parametrize("shape", [(1, 51), (3, 115), (7, 38), (7, 67), (32, 1), (64, 7), (165, 7)])
@pytest.mark.parametrize("frames", [50, 431])
def test_optimized_filters_and_their_gradients_match_the_reference(device, shape, frames):
    torch.manual_seed(0)
    x, kernels = torch.randn(2, frames, 128), (torch.randn(9, *shape) / 30).requires_grad_()
    reference = apply_reference_filters(x, kernels)
    optimized = build_optimized_filters(kernels, frames=frames, bands=128)
    gradients = [torch.autograd.grad(y.mean(), kernels)[0] for y in (optimized(x), reference)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(
            optimized.to(device)(x.to(device)).cpu(), reference, atol=1e-3, rtol=0
        )


@torch.no_grad()
def test_default_audio_encoder_compiles_without_graph_breaks(device, monkeypatch):
    monkeypatch.setattr(devices, "_PREFERS_ONEDNN", torch.backends.mkldnn.is_available())
    version, inputs, _ = build_test_case("default")
    encoder = Model(version, device).encoders["musicnn"]
    excerpts = torch.from_numpy(inputs[0]["musicnn"]).to(device)
    compiled = torch.compile(encoder, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(excerpts), encoder(excerpts))


def test_whisper_spectrograms_equal_the_feature_extractors(device):
    version, inputs, _ = build_test_case("accurate")
    encoder = Model(version, device).encoders["whisper"]
    windows = np.stack([np.resize(song_inputs["whisper"], 480_000) for song_inputs in inputs[:2]])
    expected = encoder.extractor(list(windows), sampling_rate=16000)["input_features"]
    log_mel = encoder.log_mel(torch.from_numpy(windows).to(device))
    np.testing.assert_allclose(log_mel.cpu(), expected, atol=1e-3)


def test_batched_mfcc_statistics_equal_per_song_statistics(device):
    version, inputs, _ = build_test_case("mfcc-logistic")
    encoder = Model(version, device).encoders["mfcc"]
    songs = [inputs[0]["mfcc"], inputs[1]["mfcc"][:1], np.tile(inputs[2]["mfcc"], (9, 1))]
    for song, vector in zip(songs, encoder.encode_batch(songs), strict=True):
        coefficients = encoder.log_mel(torch.from_numpy(song).to(device)) @ encoder.dct
        expected = torch.cat([coefficients.mean((0, 1)), coefficients.std((0, 1))])
        torch.testing.assert_close(vector, expected, atol=1e-4, rtol=1e-4)


@needs_gpu
def test_cuda_is_the_default_device_if_available():
    assert select_device(None).type == "cuda"


@needs_gpu
def test_gpu_memory_limit_reduces_the_batch_size():
    version = build_random_version()
    model, inputs = Model(version, CUDA), generate_inputs(version, 12)
    expected, _ = score_with_batcher(model, inputs, max_batch_size=1)
    torch.cuda.empty_cache()
    memory_limit = torch.cuda.memory_reserved() + (150 << 20)
    torch.cuda.set_per_process_memory_fraction(memory_limit / torch.cuda.mem_get_info()[1])
    try:
        scores, max_batch_size = score_with_batcher(model, inputs * 10, max_batch_size=64)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert max_batch_size < 64
    np.testing.assert_allclose(scores, expected * 10, atol=0.01)
