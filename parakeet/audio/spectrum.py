"""Short-time spectra and mel bands.

These match librosa's (a test holds them to it), without its seconds of import time.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from parakeet.audio.signal import Array

Spectrum = NDArray[np.complex64]

# Slaney's mel scale is linear below 1 kHz and logarithmic above.
KNEE_HZ, KNEE_MEL, LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


@functools.cache
def hann(length: int, n_fft: int) -> Array:
    """A periodic Hann window, centred in `n_fft` samples."""
    left = (n_fft - length) // 2
    return np.pad(np.hanning(length + 1)[:-1], (left, n_fft - length - left)).astype(np.float32)


@functools.cache
def mel_bank(sample_rate: int, n_fft: int, n_mels: int, fmin: float, fmax: float) -> Array:
    """Triangles of equal area, [n_mels, n_fft // 2 + 1]."""
    low, high = (
        hz * KNEE_MEL / KNEE_HZ if hz < KNEE_HZ else KNEE_MEL + np.log(hz / KNEE_HZ) / LOG_STEP
        for hz in (fmin, fmax)
    )
    mels = np.linspace(low, high, n_mels + 2)[:, None]
    edges = KNEE_HZ * np.where(
        mels < KNEE_MEL, mels / KNEE_MEL, np.exp((mels - KNEE_MEL) * LOG_STEP)
    )
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    bins = np.fft.rfftfreq(n_fft, 1 / sample_rate)
    triangles = np.minimum((bins - left) / (peak - left), (right - bins) / (right - peak))
    return (triangles.clip(min=0) * 2 / (right - left)).astype(np.float32)


def stft(padded: Array, window: Array, hop: int) -> Spectrum:
    """[frames, bins] of every whole window. The caller pads."""
    frames = sliding_window_view(padded, len(window))[::hop]
    # Unless it has to normalise, NumPy transforms several times slower.
    spectrum = np.fft.rfft(frames * (window * len(window)), norm="forward")
    return spectrum.astype(np.complex64, copy=False)


def overlap_add(frames: Array, hop: int) -> Array:
    """[frames, width] -> [(frames - 1) * hop + width]"""
    count, width = frames.shape
    total = np.zeros((count + width // hop, hop), np.float32)
    for shift, start in enumerate(range(0, width, hop)):
        part = frames[:, start : start + hop]
        total[shift : shift + count, : part.shape[1]] += part
    return total.reshape(-1)[: (count - 1) * hop + width]
