"""The reference implementation of musicnn (Pons and Serra 2019).

Dimensions: B patches, T frames, F mel bands, C channels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from genretag.shared.networks.filters import pad_time

EMBEDDING_WIDTH = 200
# (frames, mel bands, filters): two timbral shapes, then three temporal ones.
FRONT_END = ((7, 38, 204), (7, 67, 204), (128, 1, 51), (64, 1, 51), (32, 1, 51))
MID_END_CHANNELS = 64
EPSILON = 1e-3


class FrontBranch(nn.Module):
    """The front-end filters of one shape, max-pooled over frequency."""

    def __init__(self, frames: int, bands: int, filters: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, filters, (frames, bands))
        self.norm = nn.BatchNorm2d(filters, eps=EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, 1, T, F) to (B, C, T)."""
        # With the kernel's frames as input channels, a CPU trains 1.5 times as fast.
        frames = self.conv.kernel_size[0]
        windows = pad_time(x[:, 0], frames).unfold(1, frames, 1).contiguous().permute(0, 3, 1, 2)
        y = fn.conv2d(windows, self.conv.weight.transpose(1, 2), self.conv.bias)
        return fn.max_pool2d(self.norm(y.relu_()), (1, y.shape[3])).squeeze(3)


class MidLayer(nn.Module):
    """One mid-end layer: a convolution over time, ReLU and batch norm."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(channels, MID_END_CHANNELS, 7, padding=3)
        self.norm = nn.BatchNorm1d(MID_END_CHANNELS, eps=EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x).relu())
        return y


class Musicnn(nn.Module):
    """A convolutional front end, a residual mid end, temporal pooling and a dense back end."""

    def __init__(self, output_count: int = 50) -> None:
        super().__init__()
        front_channels = sum(filters for _, _, filters in FRONT_END)
        pooled = 2 * (front_channels + 3 * MID_END_CHANNELS)
        self.input_norm = nn.BatchNorm2d(1, eps=EPSILON)
        self.front = nn.ModuleList(FrontBranch(*shape) for shape in FRONT_END)
        self.mid1 = MidLayer(front_channels)
        self.mid2 = MidLayer(MID_END_CHANNELS)
        self.mid3 = MidLayer(MID_END_CHANNELS)
        self.pooled_norm = nn.BatchNorm1d(pooled, eps=EPSILON)
        self.dense = nn.Linear(pooled, EMBEDDING_WIDTH)
        self.dense_norm = nn.BatchNorm1d(EMBEDDING_WIDTH, eps=EPSILON)
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(EMBEDDING_WIDTH, output_count)

    def compute_embedding(self, log_mel: Tensor) -> Tensor:
        """Map (B, T, F) to (B, 200)."""
        x = self.input_norm(log_mel.unsqueeze(1))
        return self.embed_front_end_output(torch.cat([branch(x) for branch in self.front], dim=1))

    def embed_front_end_output(self, front: Tensor) -> Tensor:
        """Map the front end's output, (B, C, T), to embeddings, (B, 200)."""
        return self.apply_back_end(self.pool_mid_end(front, self.mid1(front)))

    def pool_mid_end(self, front: Tensor, mid1: Tensor) -> Tensor:
        """Finish the mid end, then take every channel's maximum and mean over time."""
        mid2 = self.mid2(mid1) + mid1
        mid3 = self.mid3(mid2) + mid2
        x = torch.cat([front, mid1, mid2, mid3], dim=1)
        return torch.stack([x.amax(dim=2), x.mean(dim=2)], dim=2).flatten(1)

    def apply_back_end(self, pooled: Tensor) -> Tensor:
        """Map the pooled features to embeddings, (B, 200)."""
        y: Tensor = self.dense_norm(self.dense(self.dropout(self.pooled_norm(pooled))).relu())
        return y

    def forward(self, log_mel: Tensor) -> Tensor:
        """Map (B, T, F) to logits, (B, output_count)."""
        logits: Tensor = self.output(self.dropout(self.compute_embedding(log_mel)))
        return logits
