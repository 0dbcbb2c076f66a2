"""Layers that multiply in int8, for x86 CPUs without bfloat16.

Dimensions: B sequences, T tokens, I input features, O output features.
"""

import functools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as fn

ROTATION_WIDTH = 16
MAX_ACTIVATION, ACTIVATION_ZERO_POINT = 127, 128
MAX_WEIGHT = 63  # without VNNI, the CPU adds pairs of products in int16, which must not saturate
MIN_SCALE = 1e-20


class Int8Linear(nn.Module):
    """`nn.Linear` with weights quantized by output feature and activations by token.

    Two exact transformations reduce the rounding error, with no calibration data:

    - Each sequence's mean is multiplied in float32, and only the deviations from it in int8. The
      weights' errors then cancel in a mean over the sequence, which is what an encoder returns.
    - A Hadamard rotation of inputs and weights spreads each outlier feature over `ROTATION_WIDTH`
      features, so that it does not determine the scale of the others.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        """`weight` is (O, I), where I is a multiple of `ROTATION_WIDTH`."""
        super().__init__()
        self.weight, self.bias = weight, bias  # some models read these attributes directly
        self.out_features, self.in_features = weight.shape
        rotated = _rotate_features(weight)
        self._scales = _compute_scales(rotated, MAX_WEIGHT).squeeze(1)
        self._zero_points = torch.zeros(self.out_features, dtype=torch.long)
        quantized = rotated.div_(self._scales[:, None]).round_().to(torch.int8)
        self._packed_weight = torch.ops.onednn.qlinear_prepack(quantized, None)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, T, I) to (B, T, O). An input without a token dimension stays in float32."""
        if x.ndim < 3:
            return fn.linear(x, self.weight, self.bias)
        deviations = _rotate_features(x)
        means = deviations.mean(dim=-2, keepdim=True)
        scales = _compute_scales(deviations.sub_(means), MAX_ACTIVATION)
        # The conversion truncates, so adding 0.5 rounds.
        deviations.mul_(scales.reciprocal()).add_(ACTIVATION_ZERO_POINT + 0.5)
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(deviations.numpy().astype(np.uint8)),  # six times torch's speed
            x_scale=1.0,
            x_zero_point=ACTIVATION_ZERO_POINT,
            qw=self._packed_weight,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        mean_products = fn.linear(_rotate_features(means), self.weight, self.bias)
        return torch.addcmul(mean_products, products, scales, out=products)


class Int8Conv1d(nn.Module):
    """`nn.Conv1d`, as an `Int8Linear` over each window of its input."""

    def __init__(self, layer: nn.Conv1d) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = layer.kernel_size, layer.stride, layer.padding
        self.weight = layer.weight
        self.linear = Int8Linear(layer.weight.mT.flatten(1), layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, I, T) to (B, O, T), with O contiguous, as the transformer's layers need it."""
        padded = fn.pad(x.mT, (0, 0, *map(int, 2 * self.padding)))
        output: Tensor = self.linear(
            padded.unfold(1, *self.kernel_size, *self.stride).mT.flatten(2)
        )
        return output.mT


def quantize_layer(layer: nn.Module) -> nn.Module:
    """Return the int8 equivalent of `layer`, or `layer` itself if there is none."""
    if type(layer) is nn.Linear and layer.in_features % ROTATION_WIDTH == 0:
        return Int8Linear(layer.weight, layer.bias)
    if (
        type(layer) is nn.Conv1d
        and layer.in_channels % ROTATION_WIDTH == 0
        and (layer.groups, layer.dilation, layer.padding_mode) == (1, (1,), "zeros")
        and not isinstance(layer.padding, str)
    ):
        return Int8Conv1d(layer)
    return layer


def _compute_scales(x: Tensor, max_integer: int) -> Tensor:
    """Return the scale of each row of `x` that maps its largest magnitude to `max_integer`."""
    magnitudes = torch.maximum(x.amax(dim=-1, keepdim=True), -x.amin(dim=-1, keepdim=True))
    return magnitudes.div_(max_integer).clamp_(min=MIN_SCALE)


def _rotate_features(x: Tensor) -> Tensor:
    """Multiply each block of features by the Hadamard matrix, which is its own inverse."""
    return (x.reshape(-1, ROTATION_WIDTH) @ _build_hadamard_matrix()).view(x.shape)


@functools.cache
def _build_hadamard_matrix() -> Tensor:
    factor = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5
    return functools.reduce(torch.kron, [factor] * (ROTATION_WIDTH.bit_length() - 1))
