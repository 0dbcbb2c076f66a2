"""Synthesizes audio in one artificial style per genre. Depends only on NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Style:
    """The synthesis parameters of one genre."""

    tempo: float
    root_hz: float
    scale: tuple[int, ...]
    partials: int
    decay: float
    drive: float
    vibrato: float
    kick: str
    """A step pattern of 16 sixteenth notes, in which `x` is an onset. So is `noise`."""
    noise: str


STYLES = {
    "Lukthung": Style(
        96, 392, (0, 2, 4, 7, 9), 4, 1.5, 1, 0.03, "x.......x.x.....", "....x.......x..."
    ),
    "Thai Rock": Style(
        132, 147, (0, 3, 5, 7), 9, 2, 5, 0.004, "x...x.x.x...x...", "..x...x...x...x."
    ),
    "Samba": Style(104, 523, (0, 4, 7, 9, 11), 5, 16, 1, 0, "x..xx..xx..xx..x", "xxxxxxxxxxxxxxxx"),
    "Sertanejo": Style(76, 220, (0, 4, 7, 12), 6, 4, 1, 0, "................", "................"),
    "Techno": Style(128, 55, (0, 0, 12), 14, 9, 2, 0, "x...x...x...x...", "..x...x...x...x."),
    "Metal": Style(180, 82, (0, 1, 6, 7), 12, 0.5, 30, 0, "xxxxxxxxxxxxxxxx", "x.x.x.x.x.x.x.x."),
}


def synthesize_audio(genre: str, seed: int, seconds: float, sr: int = 22050) -> NDArray[np.float32]:
    """Return `seconds` of mono audio at `sr` Hz in the style of `genre`, determined by `seed`."""
    style, rng = STYLES[genre], np.random.default_rng(seed)
    t = np.arange(int(seconds * sr)) / sr
    sixteenths = t * style.tempo * rng.uniform(0.94, 1.06) / 15
    step, note = sixteenths.astype(int), (sixteenths / 2).astype(int)
    step_seconds, note_seconds = (
        (sixteenths % 1) * 15 / style.tempo,
        (sixteenths % 2) * 15 / style.tempo,
    )

    semitones = rng.choice(style.scale, note.max() + 1)[note] + rng.integers(-2, 3)
    pitch = style.root_hz * 2 ** (semitones / 12) * (1 + style.vibrato * np.sin(2 * np.pi * 6 * t))
    phase = (2 * np.pi * (np.cumsum(pitch / sr) % 1)).astype(np.float32)
    tone = np.sum([np.sin(k * phase) / k for k in range(1, style.partials + 1)], axis=0)
    melody = np.tanh(style.drive * tone * np.exp(-style.decay * note_seconds))

    def build_step_mask(pattern: str) -> NDArray[np.bool_]:
        return np.isin(step % 16, [i for i, symbol in enumerate(pattern) if symbol == "x"])

    kick = (
        build_step_mask(style.kick)
        * np.sin(2 * np.pi * 60 * step_seconds)
        * np.exp(-25 * step_seconds)
    )
    noise = build_step_mask(style.noise) * rng.standard_normal(len(t)) * np.exp(-45 * step_seconds)
    mix = 0.5 * melody + 0.6 * kick + 0.2 * noise + 0.002 * rng.standard_normal(len(t))
    return np.asarray(0.8 * mix / np.abs(mix).max(), np.float32)
