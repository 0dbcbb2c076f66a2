import pytest
import torch
from torch import nn

from genretag.shared.devices import supports_int8
from genretag.shared.networks.quantization import quantize_layer

pytestmark = pytest.mark.skipif(
    not supports_int8(torch.device("cpu")), reason="this CPU has no int8 kernels"
)


@pytest.fixture(autouse=True)
def seed_and_disable_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def compute_relative_error(actual, expected):
    return float((actual - expected).norm() / expected.norm())


@pytest.mark.parametrize("has_bias", [True, False])
def test_linear_layer_tolerates_outlier_features_and_tokens(has_bias):
    layer, x = nn.Linear(256, 96, bias=has_bias), torch.randn(3, 50, 256)
    layer.weight[:, 7] /= 30
    x[:, :, 7] *= 30
    x[:, :, 9] += 100
    x[:, 0] *= 10
    actual, expected = quantize_layer(layer)(x), layer(x)
    assert 0 < compute_relative_error(actual, expected) < 0.02
    assert compute_relative_error(actual.mean(dim=1), expected.mean(dim=1)) < 0.003


def test_extreme_values_do_not_saturate():
    layer, x = nn.Linear(64, 16), torch.zeros(1, 2, 64)
    layer.weight.zero_()
    layer.weight[:, ::16], x[0, 0, ::16] = 1, 1  # equal values after the rotation
    torch.testing.assert_close(quantize_layer(layer)(x), layer(x))


def test_output_is_independent_of_the_other_sequences():
    layer, x = quantize_layer(nn.Linear(64, 32)), torch.randn(3, 20, 64)
    x[1] *= 1000
    torch.testing.assert_close(layer(x)[:1], layer(x[:1]), atol=1e-3, rtol=0)


@pytest.mark.parametrize("shape", [(2, 1, 64), (2, 64)])
def test_single_token_is_exact(shape):
    layer, x = nn.Linear(64, 32), torch.randn(shape)
    torch.testing.assert_close(quantize_layer(layer)(x), layer(x))


@pytest.mark.parametrize(("kernel_size", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (2, 2, 0)])
def test_convolution_matches_float32(kernel_size, stride, padding):
    layer, x = nn.Conv1d(80, 48, kernel_size, stride, padding), torch.randn(2, 80, 41)
    assert 0 < compute_relative_error(quantize_layer(layer)(x), layer(x)) < 0.03


@pytest.mark.parametrize(
    "layer",
    [
        nn.Linear(20, 16),
        nn.Conv1d(1, 16, 10),
        nn.Conv1d(32, 32, 3, groups=2),
        nn.Conv1d(32, 32, 3, dilation=2),
        nn.Conv1d(32, 32, 3, padding="same"),
    ],
)
def test_unsupported_layer_is_unchanged(layer):
    assert quantize_layer(layer) is layer
