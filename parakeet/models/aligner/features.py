"""What the aligner hears: cepstra and their changes, with the speaker's mean taken out."""

import numpy as np

from parakeet.audio.signal import Array

# In natural logarithms of magnitudes, below a clip's loud frames.
SPEECH_RANGE = 3.0  # 26 dB: what lies within it is taken for speech
FLOOR_DEPTH = 6.0  # 52 dB: below this, a studio's silence and digital silence are alike


def features(mel: Array, n_cepstra: int) -> Array:
    """A natural-log mel [n_mels, frames] -> [3 * n_cepstra, frames], of about unit deviation."""
    loudness = np.log(np.exp(mel).mean(axis=0))
    audible = loudness[loudness > loudness.max() - 2 * SPEECH_RANGE]
    loud = np.quantile(audible, 0.9)
    logs = np.log(np.exp(mel - loud) + np.exp(-FLOOR_DEPTH))
    speech = loudness > loud - SPEECH_RANGE

    orders = np.arange(n_cepstra)[:, None]
    cosines = np.cos(np.pi * orders * (np.arange(len(mel)) + 0.5) / len(mel))
    # Higher cepstra are smaller by nature.
    cepstra = ((1 + 0.6 * orders) / len(mel) * cosines).astype(np.float32) @ logs
    cepstra -= cepstra[:, speech].mean(axis=1, keepdims=True)
    slopes = _slopes(cepstra)
    return np.vstack([cepstra, slopes, _slopes(slopes)], dtype=np.float32)


def _slopes(x: Array) -> Array:
    padded = np.pad(x, [(0, 0), (1, 1)], "edge")
    return padded[:, 2:] - padded[:, :-2]
