"""Spectro-CNN (Kamtue et al. 2019).

Dimensions: B songs, T frames, F mel bands, C channels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from genretag.shared.networks.filters import apply_reference_filters, build_optimized_filters

EMBEDDING_WIDTH = 700
# Table I, as (frames, mel bands, filters). The paper lists its last row twice.
TIMBRAL_SHAPES = ((7, 115, 32), (3, 115, 64), (1, 115, 128), (7, 51, 32), (3, 51, 64), (1, 51, 128))
TEMPORAL_SHAPES = ((32, 7, 32), (64, 7, 32), (128, 7, 32), (165, 7, 32), (165, 7, 32))
BACK_END_CHANNELS = 128


class Filters(nn.Conv2d):
    """The front-end filters of one row of Table I."""

    def __init__(self, frames: int, bands: int, filters: int) -> None:
        super().__init__(1, filters, (frames, bands), bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, T, F) to each filter's maximum over frequency, (B, C, T)."""
        if not x.is_cpu:
            return apply_reference_filters(x, self.weight[:, 0])
        filters = build_optimized_filters(self.weight[:, 0], frames=x.shape[1], bands=x.shape[2])
        return torch.cat([filters(song) for song in x.split(1)])  # fits the CPU cache


def _build_convolution_block(channels: int) -> nn.Module:
    convolution = nn.Conv1d(channels, BACK_END_CHANNELS, 7, padding=3)
    return nn.Sequential(convolution, nn.ReLU(), nn.BatchNorm1d(BACK_END_CHANNELS))


class SpectroCnn(nn.Module):
    """A front end of timbral and temporal filters, a residual back end and a dense layer."""

    def __init__(self, output_count: int) -> None:
        super().__init__()
        channels = sum(filters for _, _, filters in (*TIMBRAL_SHAPES, *TEMPORAL_SHAPES))
        self.input_norm = nn.BatchNorm2d(1, affine=False)
        self.front = nn.ModuleList(Filters(*shape) for shape in (*TIMBRAL_SHAPES, *TEMPORAL_SHAPES))
        self.front_norm = nn.BatchNorm1d(channels)
        self.back1 = _build_convolution_block(channels)
        self.back2 = _build_convolution_block(BACK_END_CHANNELS)
        self.back3 = _build_convolution_block(BACK_END_CHANNELS)
        self.pooled_norm = nn.BatchNorm1d(2 * BACK_END_CHANNELS)
        self.dense = nn.Linear(2 * BACK_END_CHANNELS, EMBEDDING_WIDTH)
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(EMBEDDING_WIDTH, output_count)

    def compute_embedding(self, log_mel: Tensor) -> Tensor:
        """Map (B, T, F) to (B, 700)."""
        x = self.input_norm(log_mel.unsqueeze(1)).squeeze(1)
        x = self.back1(self.front_norm(torch.cat([f(x) for f in self.front], dim=1)).relu())
        x = x + self.back2(x)
        x = x + self.back3(x)
        pooled = self.pooled_norm(torch.cat([x.amax(dim=2), x.mean(dim=2)], dim=1))
        return fn.relu(self.dense(self.dropout(pooled)))

    def forward(self, log_mel: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(self.compute_embedding(log_mel)))
        return logits
