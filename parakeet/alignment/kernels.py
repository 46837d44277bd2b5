"""The search's inner loops, compiled by Numba on first use."""

import numba
import numpy as np


@numba.njit(nogil=True, cache=True)
def best_path(scores: np.ndarray, tokens: int, frames: int, durations: np.ndarray) -> None:
    best = np.full(tokens + 1, -np.inf)
    best[1] = scores[0, 0]
    moved = np.zeros((frames, tokens), np.bool_)
    for frame in range(1, frames):
        for token in range(tokens - 1, -1, -1):
            moved[frame, token] = best[token] > best[token + 1]
            best[token + 1] = max(best[token], best[token + 1]) + scores[token, frame]
    token = tokens - 1
    for frame in range(frames - 1, -1, -1):
        durations[token] += 1
        if token and (token == frame or moved[frame, token]):
            token -= 1
