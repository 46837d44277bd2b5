"""A made-up utterance, for self-tests that need no recording."""

import numpy as np

from parakeet.audio.signal import Array


def probe_audio(samples: int, sample_rate: int) -> Array:
    """A vowel of gliding pitch, then a hiss, then a quiet room."""
    progress = np.linspace(0, 1, samples)
    pitch = 240 - 100 * progress
    phase = 2 * np.pi * np.cumsum(pitch) / sample_rate
    vowel = np.zeros(samples)
    for harmonic in range(1, min(30, sample_rate // 500)):
        formants = sum(1 / (1 + ((harmonic * pitch - hz) / 120) ** 2) for hz in (550, 1700, 2700))
        vowel += formants * np.sin(harmonic * phase) / harmonic
    noise = np.random.default_rng(0).standard_normal(samples)
    voiced = np.interp(progress, [0, 0.1, 0.5, 0.6], [0, 1, 1, 0])
    hiss = np.interp(progress, [0.55, 0.65, 0.75, 0.85], [0.001, 0.03, 0.03, 0.001])
    return (0.5 * voiced * vowel + hiss * noise).astype(np.float32)
