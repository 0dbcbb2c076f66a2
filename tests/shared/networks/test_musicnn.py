import json
from pathlib import Path

import librosa
import numpy as np
import pytest
import torch

from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.encoders.musicnn import MEL_OPTIONS
from genretag.shared.errors import GenretagError
from genretag.shared.networks.musicnn import Musicnn
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from genretag.shared.networks.musicnn_weights import MSD_TAGS, load_pretrained_musicnn
from genretag.shared.settings import Settings
from tests.shared.audio.signals import generate_test_signal

FRAME_COUNT = 187  # as in the original implementation
ORIGINAL_SCORES = json.loads((Path(__file__).parent / "data" / "musicnn_scores.json").read_text())


@pytest.fixture(scope="module")
def network():
    return load_pretrained_musicnn(Settings().musicnn_wheel).requires_grad_(False)


@pytest.fixture(scope="module")
def patches():
    centred = torch.from_numpy(np.pad(generate_test_signal(), 256))
    return LogMel(**MEL_OPTIONS)(centred[None])[0, : 2 * FRAME_COUNT].reshape(2, FRAME_COUNT, -1)


def test_spectrogram_matches_librosa():
    signal = generate_test_signal()
    mel = librosa.feature.melspectrogram(y=signal, center=False, **MEL_OPTIONS).T
    actual = LogMel(**MEL_OPTIONS)(torch.from_numpy(signal)[None])[0]
    np.testing.assert_allclose(actual, np.log10(1 + 10000 * mel), atol=1e-3)


def test_parameter_count_matches_the_paper():
    assert sum(parameter.numel() for parameter in Musicnn().parameters()) == 787_159


def test_scores_match_the_original(network, patches):
    assert ORIGINAL_SCORES["tags"] == MSD_TAGS
    np.testing.assert_allclose(network(patches).sigmoid(), ORIGINAL_SCORES["patches"], atol=1e-3)


def test_optimized_network_prunes_constant_filters_and_matches_the_original(network, patches):
    optimized = OptimizedMusicnn(network, frames=FRAME_COUNT, bands=96)
    assert len(optimized.bias) == 23 + 14 + 3 + 7 + 17
    scores = network.output(optimized.compute_embedding(patches)).sigmoid().detach()
    np.testing.assert_allclose(scores, ORIGINAL_SCORES["patches"], atol=1e-3)


@torch.no_grad()
@pytest.mark.parametrize("frames", [187, 125])
def test_optimized_network_is_exact_with_negative_scales_and_a_zeroed_branch(patches, frames):
    patches = patches[:, :frames]
    torch.manual_seed(0)
    network = Musicnn().eval()
    for branch in network.front:
        branch.norm.weight.normal_()
        branch.norm.bias.normal_()
        branch.conv.weight[::2] = 0
    network.front[2].conv.weight.zero_()
    optimized = OptimizedMusicnn(network, frames=frames, bands=96)
    torch.testing.assert_close(
        optimized.compute_embedding(patches),
        network.compute_embedding(patches),
        atol=1e-4,
        rtol=1e-4,
    )


def test_wheel_with_another_hash_is_rejected(tmp_path):
    (wheel := tmp_path / "musicnn.whl").write_bytes(b"something else")
    with pytest.raises(GenretagError, match="SHA-256"):
        load_pretrained_musicnn(wheel)
