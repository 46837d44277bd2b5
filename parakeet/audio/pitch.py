"""Measures and moves a speaker's pitch, with Praat."""

import threading

import numpy as np
import parselmouth
from parselmouth import praat

from parakeet.audio.signal import Array

LOWEST, HIGHEST = 60, 500  # Hz
SHORTEST = 0.1  # seconds; Praat needs a few periods of the lowest pitch
NEAR = 0.03  # a smaller move would gain less than its artefacts cost
# Between men and women, pitch differs by about 70% and formants by about 15%.
FORMANT_POWER = 0.25

_lock = threading.Lock()  # Praat's random numbers are shared


def median_pitch(audio: Array, sample_rate: int) -> float:
    """In Hz, or 0 if nothing is voiced."""
    if len(audio) < SHORTEST * sample_rate:
        return 0.0
    pitch = parselmouth.Sound(audio, sample_rate).to_pitch(None, LOWEST, HIGHEST)
    voiced = [hz for hz in pitch.selected_array["frequency"] if hz]
    return float(np.median(voiced)) if voiced else 0.0


def move_pitch(audio: Array, sample_rate: int, ratio: float) -> Array:
    """The same speech at `ratio` times the pitch. Its formants follow a little."""
    if abs(ratio - 1) < NEAR or not (pitch := median_pitch(audio, sample_rate)):
        return audio
    with _lock:
        praat.run("random_initializeWithSeedUnsafelyButPredictably(1)")
        change = (LOWEST, HIGHEST, ratio**FORMANT_POWER, pitch * ratio, 1, 1)
        sound = praat.call(parselmouth.Sound(audio, sample_rate), "Change gender", *change)
    moved = np.pad(sound.values[0], (0, len(audio)))[: len(audio)]
    return (moved * audio.std() / max(moved.std(), 1e-12)).astype(np.float32)
