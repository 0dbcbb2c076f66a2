"""Signals that the tests generate."""

import numpy as np


def generate_test_signal(sr=16000, seconds=7):
    """Return a deterministic signal, for which the original musicnn's scores are stored."""
    t = np.arange(sr * seconds) / sr
    chirp = np.sin(2 * np.pi * (110 * t + 60 * t**2))
    chord = sum(np.sin(2 * np.pi * 196 * k * t) / k for k in range(1, 12)) * np.exp(-4 * (t % 0.5))
    hiss = np.sin(2 * np.pi * 9973 * t**2) * np.exp(-40 * (t % 0.25))
    return (0.2 * chirp + 0.2 * chord + 0.3 * hiss).astype(np.float32)
