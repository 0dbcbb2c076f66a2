"""Log-mel spectrograms, in batches, on the model's device."""

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from genretag.shared.devices import multiply_matrices


class LogMel(nn.Module):
    """librosa's mel spectrogram, compressed by log10(1 + 10000 x). Frames are not padded."""

    window: Tensor
    filters: Tensor

    def __init__(
        self, *, sr: int, n_fft: int, hop_length: int, n_mels: int, fmin: int = 0, fmax: int = 0
    ) -> None:
        super().__init__()
        self.hop_length = hop_length
        self.register_buffer("window", torch.hann_window(n_fft), persistent=False)
        bins, fmax = n_fft // 2 + 1, fmax or sr // 2
        filters = melscale_fbanks(bins, fmin, fmax, n_mels, sr, "slaney", "slaney")
        self.register_buffer("filters", 10000 * filters, persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        """Map (B, samples) to (B, frames, n_mels)."""
        chunks = samples.split(4) if samples.is_cpu else [samples]  # fits the CPU cache
        return torch.cat([self._compute_log_mel(chunk) for chunk in chunks])

    def count_frames(self, sample_count: int) -> int:
        """Return the number of frames in the spectrogram of `sample_count` samples."""
        return (sample_count - len(self.window)) // self.hop_length + 1

    def _compute_log_mel(self, samples: Tensor) -> Tensor:
        power = _compute_power_spectrum(samples, self.window, self.hop_length)
        return multiply_matrices(power, self.filters).add_(1).log10_()


class WhisperLogMel(nn.Module):
    """`WhisperFeatureExtractor`'s spectrogram, without its round trip through host memory."""

    window: Tensor
    filters: Tensor

    def __init__(
        self, *, n_fft: int, hop_length: int, filters: Tensor, frame_multiple: int = 1
    ) -> None:
        """`filters` is the extractor's mel filter bank, (Fourier bins, mel bands).

        The number of frames is rounded down to a multiple of `frame_multiple`.
        """
        super().__init__()
        self.hop_length, self.frame_multiple = hop_length, frame_multiple
        self.register_buffer("window", torch.hann_window(n_fft), persistent=False)
        self.register_buffer("filters", filters.float(), persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        """Map (B, samples) to (B, mel bands, frames)."""
        padded = nn.functional.pad(samples, (len(self.window) // 2,) * 2, mode="reflect")
        power = _compute_power_spectrum(padded[:, :-1], self.window, self.hop_length)
        power = power[:, : power.shape[1] - power.shape[1] % self.frame_multiple]
        log_mel = multiply_matrices(power, self.filters).clamp_(min=1e-10).log10_().mT
        return (torch.maximum(log_mel, log_mel.amax((1, 2), keepdim=True) - 8) + 4) / 4


def _compute_power_spectrum(samples: Tensor, window: Tensor, hop_length: int) -> Tensor:
    """Map (B, samples) to (B, frames, Fourier bins)."""
    frames = samples.unfold(1, len(window), hop_length) * window
    squares = torch.view_as_real(torch.fft.rfft(frames)).square_()  # far faster than abs()
    return squares[..., 0] + squares[..., 1]
