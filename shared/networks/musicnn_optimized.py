"""A trained musicnn, optimized for inference: the same embedding with far fewer operations.

- Weight decay zeroed most front-end filters. Each of those gives a constant, which is folded
  into the biases of the layers after it. So do most filters of the first mid-end layer.
- The maximum over frequency is taken before bias, ReLU and batch norm, on far fewer values.
- The remaining filters are few and long, which suits matrix products, not convolutions.

Dimensions: B patches, T frames, F mel bands, C channels.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from genretag.shared.networks.filters import build_optimized_filters
from genretag.shared.networks.musicnn import FrontBranch, Musicnn

MIN_FILTER_NORM = 1e-5  # L1 norm times the batch norm's scale; a filter below it is constant
MIN_WEIGHT_MAGNITUDE = 1e-15


class OptimizedMusicnn(nn.Module):
    """`Musicnn.compute_embedding` in evaluation mode, for patches of one size."""

    sign: Tensor
    bias: Tensor
    scale: Tensor
    shift: Tensor
    mid_kernel: Tensor
    mid_bias: Tensor
    mid_channels: Tensor
    is_active: Tensor
    constant: Tensor

    @torch.no_grad()
    def __init__(self, network: Musicnn, *, frames: int, bands: int) -> None:
        super().__init__()
        self.reference = reference = copy.deepcopy(network).eval()
        for weight in reference.parameters():  # products with these are subnormal, which is slow
            weight.masked_fill_(weight.abs() < MIN_WEIGHT_MAGNITUDE, 0)
        branches = [branch for branch in reference.front if isinstance(branch, FrontBranch)]
        scale, shift = (torch.cat(p) for p in zip(*map(_fold_batch_norm, branches), strict=True))
        bias = torch.cat([b.conv.get_parameter("bias") for b in branches])
        l1_norm = torch.cat([b.conv.weight.abs().sum((1, 2, 3)) for b in branches])
        is_active = l1_norm * scale.abs() >= MIN_FILTER_NORM
        constant = torch.where(is_active, 0, bias.relu() * scale + shift)

        # Under a negative scale the maximum comes from the filter's minimum, so flip that filter.
        sign = torch.where(scale < 0, -1.0, 1.0)
        widths = [branch.conv.out_channels for branch in branches]
        self.front = nn.ModuleList(
            build_optimized_filters(
                (branch.conv.weight[:, 0] * s[:, None, None])[keep_mask], frames=frames, bands=bands
            )
            for branch, s, keep_mask in zip(
                branches, sign.split(widths), is_active.split(widths), strict=True
            )
            if keep_mask.any()
        )
        for name, values in {"sign": sign, "bias": bias, "scale": scale, "shift": shift}.items():
            self.register_buffer(name, values[is_active, None])

        # Zero padding changes the constants' contribution at the edges, so this bias is (C, T).
        self.register_buffer("mid_bias", reference.mid1.conv(constant[:, None].expand(-1, frames)))
        mid_kernel = reference.mid1.conv.weight[:, is_active]
        mid_norm = mid_kernel.abs().sum((1, 2)) * _fold_batch_norm(reference.mid1)[0].abs()
        (mid_channels,) = torch.where(mid_norm >= MIN_FILTER_NORM)
        self.register_buffer("mid_channels", mid_channels)
        self.register_buffer("mid_kernel", mid_kernel[mid_channels])
        self.register_buffer("is_active", is_active)
        self.register_buffer("constant", constant)
        _drop_constant_inputs(reference, constant, is_active)

    def compute_embedding(self, log_mel: Tensor) -> Tensor:
        """Map (B, T, F) to (B, 200)."""
        front = self._compute_active_channels(log_mel)
        mid1 = self.mid_bias.repeat(len(front), 1, 1)
        mid1[:, self.mid_channels] += fn.conv1d(front, self.mid_kernel, padding="same")
        return self.reference.apply_back_end(
            self.reference.pool_mid_end(front, self.reference.mid1.norm(mid1.relu()))
        )

    def compute_front_end(self, log_mel: Tensor) -> Tensor:
        """Map (B, T, F) to all channels of the reference front end, (B, C, T)."""
        front = self.constant[None, :, None].repeat(len(log_mel), 1, log_mel.shape[1])
        front[:, self.is_active] = self._compute_active_channels(log_mel).to(front.dtype)
        return front

    def _compute_active_channels(self, log_mel: Tensor) -> Tensor:
        x = self.reference.input_norm(log_mel.unsqueeze(1)).squeeze(1)
        chunks = x.split(12 if x.is_cpu else 128)  # bounds the size of the filters' outputs
        maxima = torch.cat([torch.cat([f(chunk) for f in self.front], dim=1) for chunk in chunks])
        return (maxima * self.sign + self.bias).relu() * self.scale + self.shift


def _fold_batch_norm(block: nn.Module, norm: str = "norm") -> tuple[Tensor, Tensor]:
    """Return the scale and shift that are equivalent to the batch norm `norm` of `block`."""
    layer = block.get_submodule(norm)
    assert isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)
    scale = layer.weight / (layer.get_buffer("running_var") + layer.eps).sqrt()
    return scale, layer.bias - layer.get_buffer("running_mean") * scale


def _drop_constant_inputs(network: Musicnn, constant: Tensor, is_active: Tensor) -> None:
    """Fold the constant channels and `pooled_norm` into the dense layer of `network`."""
    scale, shift = _fold_batch_norm(network, "pooled_norm")
    mid_end_width = len(scale) - 2 * len(is_active)
    constants = fn.pad(constant.repeat_interleave(2), (0, mid_end_width))
    keep_mask = fn.pad(is_active.repeat_interleave(2), (0, mid_end_width), value=True)
    network.dense.bias = nn.Parameter(network.dense(constants * scale + shift))
    network.dense.weight = nn.Parameter((network.dense.weight * scale)[:, keep_mask])
    network.add_module("pooled_norm", nn.Identity())
