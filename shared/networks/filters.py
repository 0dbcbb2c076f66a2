"""Filters over a spectrogram that keep only their maximum over frequency.

`apply_reference_filters` is the reference implementation. Each class computes the same result with
fewer operations for one kernel shape, and `build_optimized_filters` selects the class. All of them
are differentiable.

Dimensions: B patches, T frames, F mel bands, C channels, K Fourier bins.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from genretag.shared.devices import multiply_matrices

BLOCK_FRAMES = 16
MAX_TIMBRAL_FRAMES = 7
CACHED_PATCH_COUNT = 4  # the timbral filters' outputs for more patches exceed a CPU's cache


def pad_time(x: Tensor, frames: int) -> Tensor:
    """Zero-pad (..., T, F) so that a filter of `frames` frames keeps the length."""
    return fn.pad(x, (0, 0, (frames - 1) // 2, frames // 2))


def apply_reference_filters(x: Tensor, kernels: Tensor) -> Tensor:
    """Map (B, T, F) to (B, C, T), with `kernels` of shape (C, frames, bands)."""
    return fn.conv2d(pad_time(x, kernels.shape[1])[:, None], kernels[:, None]).amax(dim=3)


def build_optimized_filters(kernels: Tensor, *, frames: int, bands: int) -> nn.Module:
    """Return a module equivalent to `apply_reference_filters` for inputs (B, `frames`, `bands`)."""
    _, length, width = kernels.shape
    if length == 1:
        return FrameFilters(kernels)
    if width == 1:
        return BandFilters(kernels, frames)
    if length <= MAX_TIMBRAL_FRAMES:
        return TimbralFilters(kernels, bands)
    return TemporalFilters(kernels, frames)


class FrameFilters(nn.Module):
    """Filters of one frame, as matrix products over chunks of frames that fit the CPU cache."""

    kernels: Tensor

    def __init__(self, kernels: Tensor) -> None:
        super().__init__()
        self.register_buffer("kernels", kernels[:, 0].T.contiguous())  # (bands, C)

    def forward(self, x: Tensor) -> Tensor:
        windows = x.unfold(2, len(self.kernels), 1).split(2 * BLOCK_FRAMES, dim=1)
        maxima = [
            multiply_matrices(chunk.contiguous(), self.kernels).amax(dim=2) for chunk in windows
        ]
        return torch.cat(maxima, dim=1).mT


class BandFilters(nn.Module):
    """Filters of one band, as a banded matrix over time.

    A CPU computes `BLOCK_FRAMES` frames per product, and skips the zeros outside their band.
    """

    banded: Tensor

    def __init__(self, kernels: Tensor, frames: int) -> None:
        super().__init__()
        length = kernels.shape[1]
        self.frames_before, self.frames_after = (length - 1) // 2, length // 2
        paddings = (
            (frame - self.frames_before, frames - 1 - frame - self.frames_after)
            for frame in range(frames)
        )
        shifted = torch.stack([fn.pad(kernels[:, :, 0], padding) for padding in paddings])
        self.register_buffer("banded", shifted.permute(2, 0, 1).contiguous())  # (T in, T out, C)

    def forward(self, x: Tensor) -> Tensor:
        patch_count, length, band_count = x.shape
        rows, maxima = x.permute(2, 0, 1).contiguous().flatten(0, 1), []
        block_frames = BLOCK_FRAMES if x.is_cpu else length
        for start in range(0, length, block_frames):
            end = start + block_frames
            inputs = slice(max(0, start - self.frames_before), end + self.frames_after)
            outputs = multiply_matrices(rows[:, inputs], self.banded[inputs, start:end].flatten(1))
            maxima.append(outputs.view(band_count, patch_count, -1).amax(dim=0))
        return torch.cat(maxima, dim=1).view(patch_count, length, -1).mT


class TimbralFilters(nn.Module):
    """Filters of a few frames and many bands, applied along frequency in the Fourier domain.

    The transforms are small, so they are matrices. Two outputs that are symmetric about
    the centre are `even + odd` and `even - odd`, so the larger is `even + |odd|`, and only
    half of the inverse transform is needed.
    """

    analysis: Tensor
    kernels: Tensor
    synthesis: Tensor

    def __init__(self, kernels: Tensor, bands: int) -> None:
        super().__init__()
        _, self.frames, width = kernels.shape
        bins, centre = torch.arange(bands // 2 + 1), (bands - width) / 2
        omega = 2 * math.pi * bins / bands
        spectra = torch.fft.rfft(kernels, bands).conj() * torch.exp(1j * omega * centre)
        re, im = spectra.real.permute(2, 0, 1), spectra.imag.permute(2, 0, 1)
        product = torch.stack([torch.cat([re, -im], dim=2), torch.cat([im, re], dim=2)])
        analysis = torch.view_as_real(torch.fft.rfft(torch.eye(bands))).flatten(1).T
        angles = torch.outer(torch.arange(centre % 1, centre + 0.5), omega)
        weights = torch.where(2 * bins % bands == 0, 1, 2) / bands
        self.register_buffer("analysis", analysis.contiguous())  # (2K, F)
        self.register_buffer("kernels", product.contiguous())  # (2, K, C, 2 frames)
        self.register_buffer("synthesis", torch.stack([angles.cos(), angles.sin()]) * weights)

    def forward(self, x: Tensor) -> Tensor:
        chunks = x.split(CACHED_PATCH_COUNT) if x.is_cpu else [x]
        return torch.cat([self._filter_patches(chunk) for chunk in chunks])

    def _filter_patches(self, x: Tensor) -> Tensor:
        patch_count, length, _ = x.shape
        bins = self.kernels.shape[1]
        spectra = multiply_matrices(self.analysis, pad_time(x, self.frames).flatten(0, 1).T)
        windows = spectra.unflatten(1, (patch_count, -1)).unfold(2, length, 1).transpose(1, 2)
        windows = windows.reshape(bins, 2 * self.frames, -1)
        even, odd = (
            multiply_matrices(synthesis, (kernels @ windows).flatten(1))
            for synthesis, kernels in zip(self.synthesis, self.kernels, strict=True)
        )
        return even.add_(odd.abs_()).amax(dim=0).view(-1, patch_count, length).transpose(0, 1)


class TemporalFilters(nn.Module):
    """Filters of many frames and a few bands, applied along time by FFT."""

    kernels: Tensor

    def __init__(self, kernels: Tensor, frames: int) -> None:
        super().__init__()
        _, length, self.bands = kernels.shape
        # The convolution is circular, so one run of zeros pads both ends.
        self.fft_size = 64 * math.ceil(max(length, frames + length // 2) / 64)
        padded = fn.pad(kernels, (0, 0, 0, self.fft_size - length))
        centred = padded.roll(-((length - 1) // 2), dims=1)
        spectra = torch.fft.rfft(centred, dim=1).conj().transpose(0, 1)
        self.register_buffer("kernels", spectra.resolve_conj().contiguous())  # (K, C, bands)

    def forward(self, x: Tensor) -> Tensor:
        spectra = torch.fft.rfft(x, self.fft_size, dim=1).unfold(2, self.bands, 1).mT.contiguous()
        products = (chunk @ spectra for chunk in self.kernels.split(8, dim=1))  # (B, K, 8, F)
        maxima = [
            torch.fft.irfft(chunk.movedim(1, 3), self.fft_size).amax(dim=2) for chunk in products
        ]
        return torch.cat(maxima, dim=1)[:, :, : x.shape[1]]
