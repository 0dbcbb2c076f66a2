"""Generates test signals, alarms and noise, each determined by a random generator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal

SAMPLE_RATE = 16000
Waveform = NDArray[np.floating[Any]]


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Return a value between `low` and `high` whose logarithm is uniformly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def integrate_frequency(frequency_hz: Waveform) -> Waveform:
    """Return the phase, in radians, of an oscillator with a frequency for each sample."""
    return 2 * np.pi * np.cumsum(frequency_hz) / SAMPLE_RATE


def apply_random_equalizer(rng: Generator, samples: Waveform, deviation_db: float) -> Waveform:
    """Filter `samples` with a smooth response whose gains have the deviation `deviation_db`."""
    gains = 10 ** (rng.normal(0, deviation_db, 8) / 20)
    taps = signal.firwin2(257, [0, *np.geomspace(0.012, 1, 7)], gains)
    return np.asarray(signal.oaconvolve(samples, taps, "same"))


def generate_noise(rng: Generator, t: Waveform) -> Waveform:
    """Return stationary noise, between brown and violet, with an optional band-pass filter."""
    frequencies = np.fft.rfftfreq(len(t), 1 / SAMPLE_RATE).clip(min=10)
    response = frequencies ** rng.choice([-1, -0.5, 0, rng.uniform(-1.3, 1)])
    if rng.random() < 0.4:
        octaves = np.log2(frequencies / draw_log_uniform(rng, 60, 6000))
        response /= 1 + (octaves / draw_log_uniform(rng, 0.1, 2)) ** 4
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(len(t))) * response, len(t))


def _oscillate(rng: Generator, frequency_hz: Waveform) -> Waveform:
    """Return a sine, square, sawtooth or triangle wave."""
    phase, shape = integrate_frequency(frequency_hz), rng.integers(6)
    if shape < 3:
        return np.sin(phase)
    harmonics = np.arange(1, 40, 1 if shape == 3 else 2)
    if rng.random() < 0.5:  # not band-limited, as from a naive generator
        wave = signal.square(phase) if shape == 4 else signal.sawtooth(phase, 1 / (shape - 2))
        return np.asarray(wave)
    phase = (phase % (2 * np.pi)).astype(np.float32)
    amplitudes = {int(k): float(k) ** (-2 if shape == 5 else -1) for k in harmonics}
    partials = [
        amplitude * np.sin(k * phase) * (k * frequency_hz < SAMPLE_RATE / 2)
        for k, amplitude in amplitudes.items()
    ]
    return np.asarray(np.sum(partials, axis=0))


def _generate_tone(rng: Generator, t: Waveform) -> Waveform:
    frequency_hz = draw_log_uniform(rng, *((200, 2000) if rng.random() < 0.4 else (20, 7900)))
    return _oscillate(rng, np.full_like(t, frequency_hz))


def _generate_multitone(rng: Generator, t: Waveform) -> Waveform:
    base_hz, spread = draw_log_uniform(rng, 60, 3000), draw_log_uniform(rng, 1.02, 30)
    frequencies = [
        draw_log_uniform(rng, base_hz, min(7900, base_hz * spread))
        for _ in range(rng.choice([2, 2, 2, 3, 8]))
    ]
    return np.asarray(np.sin(2 * np.pi * np.outer(frequencies, t)).sum(0))


def _generate_sweep(rng: Generator, t: Waveform) -> Waveform:
    low_hz, high_hz = draw_log_uniform(rng, 20, 500), draw_log_uniform(rng, 1000, 7900)
    position = (t / draw_log_uniform(rng, 0.5, 60) + rng.random()) % 1
    position = position[:: rng.choice([1, -1])]
    if rng.random() < 0.4:
        return _oscillate(rng, low_hz + (high_hz - low_hz) * position)
    return _oscillate(rng, low_hz * (high_hz / low_hz) ** position)


def _generate_siren(rng: Generator, t: Waveform) -> Waveform:
    modulator = _oscillate(rng, np.full_like(t, draw_log_uniform(rng, 0.1, 12)))
    return _oscillate(rng, draw_log_uniform(rng, 300, 2500) * rng.uniform(1.1, 1.7) ** modulator)


def _generate_beeps(rng: Generator, t: Waveform) -> Waveform:
    generate = (_generate_tone, _generate_tone, _generate_multitone, generate_noise)
    gate = (t / draw_log_uniform(rng, 0.1, 3)) % 1 < rng.uniform(0.08, 0.8)
    if rng.random() < 0.4:
        gate &= (t / rng.uniform(0.8, 3)) % 1 < 0.6
    return generate[int(rng.integers(len(generate)))](rng, t) * gate


def _generate_dtmf(rng: Generator, t: Waveform) -> Waveform:
    position = t / rng.uniform(0.1, 0.8)
    keys = position.astype(int)
    rows = rng.choice([697, 770, 852, 941], keys[-1] + 1)[keys]
    columns = rng.choice([1209, 1336, 1477], keys[-1] + 1)[keys]
    tones = np.sin(2 * np.pi * rows * t) + np.sin(2 * np.pi * columns * t)
    return np.asarray(tones * (position % 1 < rng.uniform(0.4, 0.9)))


def _generate_modem(rng: Generator, t: Waveform) -> Waveform:
    symbols = (t * draw_log_uniform(rng, 30, 2400)).astype(int)
    bits = rng.integers(2, size=symbols[-1] + 1)[symbols]
    return _oscillate(rng, rng.uniform(600, 2200) * (1 + rng.uniform(0.1, 1) * bits))


def _generate_hum(rng: Generator, t: Waveform) -> Waveform:
    mains = signal.sawtooth(2 * np.pi * rng.choice([50, 60, 100, 120]) * t, rng.random())
    return apply_random_equalizer(rng, mains, 10)


def _generate_clicks(rng: Generator, t: Waveform) -> Waveform:
    period = round(SAMPLE_RATE / draw_log_uniform(rng, 0.7, 200))
    impulses = (np.arange(len(t)) % period == 0).astype(float)
    if rng.random() < 0.4:
        impulses = (rng.random(len(t)) < 2 / period) * rng.standard_normal(len(t))
    if rng.random() < 0.5:
        return np.asarray(impulses)
    decay = np.exp(-t[:800] * draw_log_uniform(rng, 150, 5000))
    return np.asarray(signal.oaconvolve(impulses, decay * _generate_tone(rng, t[:800]), "same"))


def _generate_fluctuating_noise(rng: Generator, t: Waveform) -> Waveform:
    knot_count = int(t[-1] * draw_log_uniform(rng, 0.2, 4)) + 2
    levels = rng.normal(0, rng.uniform(0.2, 1), knot_count)
    envelope = np.exp(np.interp(t, np.linspace(0, t[-1], knot_count), levels))
    return np.asarray(generate_noise(rng, t) * envelope)


SIGNAL_GENERATORS: dict[str, Callable[[Generator, Waveform], Waveform]] = {
    "tone": _generate_tone,
    "multitone": _generate_multitone,
    "sweep": _generate_sweep,
    "siren": _generate_siren,
    "beeps": _generate_beeps,
    "dtmf": _generate_dtmf,
    "modem": _generate_modem,
    "hum": _generate_hum,
    "clicks": _generate_clicks,
    "noise": generate_noise,
    "fluctuating noise": _generate_fluctuating_noise,
}
"""By kind of signal: a function of a random generator and the sample times in seconds."""
