"""Loads, combines and degrades audio for the head's training clips."""

import io
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from genretag.trainer.not_music.signals import (
    SAMPLE_RATE,
    Waveform,
    apply_random_equalizer,
    draw_log_uniform,
    generate_noise,
    integrate_frequency,
)

VOWEL_FORMANTS_HZ = np.array(
    [[750, 1200, 2600], [450, 1900, 2600], [300, 2200, 2900], [480, 850, 2600], [330, 750, 2500]]
)


def read_waveform(file: Path | io.BytesIO, max_seconds: float = 60) -> Waveform:
    """Decode up to about `max_seconds` of `file` as mono. Unlike tagging, it accepts raw G.722."""
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    blocks = [np.zeros(1, np.float32)]
    with av.open(file, "r") as container:
        for frame in container.decode(audio=0):
            blocks += [block.to_ndarray()[0] for block in resampler.resample(frame)]
            if (frame.time or 0) > max_seconds:
                break
    return np.concatenate(blocks)


def normalize_level(samples: Waveform, level_db: float = 0) -> Waveform:
    """Scale `samples` to an RMS of `level_db`."""
    return samples * (10 ** (level_db / 20) / (float(samples.std()) + 1e-9))


def crop_randomly(rng: Generator, samples: Waveform, seconds: float) -> Waveform:
    """Return `seconds` of `samples` from a random start, repeating them if they are shorter."""
    sample_count = int(seconds * SAMPLE_RATE)
    start = rng.integers(max(1, len(samples) - sample_count))
    return np.resize(samples[start:], sample_count)


def concatenate_utterances(rng: Generator, paths: Sequence[Path], seconds: float) -> Waveform:
    """Return `seconds` of random recordings from `paths`, separated by short pauses."""
    parts: list[Waveform] = []
    while sum(map(len, parts)) < seconds * SAMPLE_RATE:
        pause = np.zeros(int(rng.uniform(0, 0.3) * SAMPLE_RATE))
        parts += [read_waveform(paths[int(rng.integers(len(paths)))]), pause]
    return crop_randomly(rng, np.concatenate(parts), seconds)


def change_speed(samples: Waveform, factor: float) -> Waveform:
    """Multiply the tempo and the pitch of `samples` by `factor`."""
    return np.asarray(soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE, "LQ"))


def add_reverberation(rng: Generator, samples: Waveform, decay_seconds: float) -> Waveform:
    """Add reverberation that decays by 60 dB in `decay_seconds`."""
    position = np.linspace(0, 1, int(decay_seconds * SAMPLE_RATE))
    response = rng.standard_normal(len(position)) * 1e-3**position
    reverberation = signal.oaconvolve(samples, response)[: len(samples)]
    return normalize_level(samples) + normalize_level(reverberation, rng.uniform(-20, -3))


def degrade_recording(rng: Generator, samples: Waveform) -> Waveform:
    """Apply a random subset of equalization, reverberation, band limiting and background noise."""
    if rng.random() < 0.5:
        samples = apply_random_equalizer(rng, samples, 5)
    if rng.random() < 0.3:
        samples = add_reverberation(rng, samples, rng.uniform(0.1, 0.7))
    if rng.random() < 0.4:
        noise = generate_noise(rng, np.arange(len(samples)) / SAMPLE_RATE)
        samples = normalize_level(samples) + normalize_level(noise, rng.uniform(-50, -15))
    if rng.random() < 0.25:
        band_hz = rng.uniform(80, 300), rng.uniform(3200, 5500)
        sections = signal.butter(8, band_hz, "bandpass", fs=SAMPLE_RATE, output="sos")
        samples = signal.sosfilt(sections, samples)
    return samples


def synthesize_singing(rng: Generator, seconds: float) -> Waveform:
    """Return one to four unaccompanied voices that sing vowels, from a source-filter model."""
    t = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    root_hz, beat_seconds = draw_log_uniform(rng, 100, 330), rng.uniform(0.2, 0.5)
    boundaries = np.cumsum(rng.choice([1, 1, 2, 2, 4], int(seconds / beat_seconds) + 1))
    notes = np.searchsorted(boundaries * beat_seconds, t)
    source = np.zeros_like(t)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        semitones = rng.choice([0, 2, 4, 5, 7, 9, 12], len(boundaries))[notes]
        glide = np.exp(-1 / (SAMPLE_RATE * rng.uniform(0.015, 0.05)))
        pitch = signal.lfilter([1 - glide], [1, -glide], semitones)
        pitch += rng.uniform(0.05, 0.6) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * t)
        pitch += np.interp(t, t[::800], rng.normal(0, 0.12, len(t[::800])))
        source += signal.sawtooth(integrate_frequency(root_hz * 2 ** (pitch / 12)), 0.95)
    source += 0.02 * rng.standard_normal(len(t))
    syllables = []
    for syllable in np.split(source, np.flatnonzero(np.diff(notes)) + 1):
        formants = rng.choice(VOWEL_FORMANTS_HZ) * (root_hz / 130) ** 0.2
        vowel = sum(
            signal.lfilter(*signal.iirpeak(hz, hz / 120, SAMPLE_RATE), syllable) for hz in formants
        )
        envelope = signal.windows.tukey(len(syllable), rng.uniform(0.1, 0.6))
        consonant = rng.normal(0, rng.choice([0, 0.2]), len(syllable))
        consonant[SAMPLE_RATE // 14 :] = 0
        is_sung = rng.random() < 0.88
        syllables.append((normalize_level(np.asarray(vowel)) * envelope + consonant) * is_sung)
    return add_reverberation(rng, np.concatenate(syllables), rng.uniform(0.2, 2))
