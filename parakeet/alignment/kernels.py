"""The search's inner loops, compiled by Numba on first use.

A path's frame is never before its token, nor so late that the other tokens do not fit. So the loops
count a token's `lag`, its frame less its index. Each lag up to `frames - tokens` is possible, and
a path either stays on its token and lags one more, or moves to the next token at the same lag.
"""

from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def _compiled(function: Callable[..., bool]) -> Callable[..., bool]:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # there is no folder to keep it in
        return numba.njit(function, nogil=True)


@_compiled
def best_path(scores: Floats, tokens: int, frames: int, durations: NDArray[np.int64]) -> bool:
    """Adds one item's path to `durations`. False if a score is NaN or +inf."""
    lags = frames - tokens + 1
    # Totals are float64, as those of a long clip would swallow small differences in float32.
    best = np.full(lags, -np.inf)
    best[0] = 0.0
    moved = np.empty((tokens, lags), np.bool_)
    sound = True
    token = 0
    while token < tokens:
        step = 4 if token + 4 <= tokens else 1
        for row in range(token, token + step):
            for frame in range(frames):
                sound &= scores[row, frame] < np.inf
        if step == 4:
            _four_tokens(scores, token, best, moved)
        else:
            _one_token(scores, token, best, moved)
        token += step

    token, lag = tokens - 1, lags - 1
    for _ in range(frames):
        durations[token] += 1
        if token > 0 and (lag == 0 or moved[token, lag]):
            token -= 1
        else:
            lag -= 1
    return sound


@numba.njit(inline="always")
def _step(stay: float, move: float, score: float, moved: Flags, lag: int) -> float:
    moved[lag] = move > stay
    return (move if move > stay else stay) + score


@numba.njit(inline="always")
def _one_token(scores: Floats, token: int, best: Floats, moved: Flags) -> None:
    """Turns `best` from the totals of the token before into this one's."""
    row, flags, total = scores[token, token:], moved[token], -np.inf
    for lag in range(len(best)):
        best[lag] = total = _step(total, best[lag], row[lag], flags, lag)


@numba.njit(inline="always")
def _four_tokens(scores: Floats, token: int, best: Floats, moved: Flags) -> None:
    """`_one_token` four times. Each total waits for the last, so the processor overlaps four."""
    row_a, flags_a = scores[token, token:], moved[token]
    row_b, flags_b = scores[token + 1, token + 1 :], moved[token + 1]
    row_c, flags_c = scores[token + 2, token + 2 :], moved[token + 2]
    row_d, flags_d = scores[token + 3, token + 3 :], moved[token + 3]
    a = b = c = d = -np.inf
    for lag in range(len(best)):
        a = _step(a, best[lag], row_a[lag], flags_a, lag)
        b = _step(b, a, row_b[lag], flags_b, lag)
        c = _step(c, b, row_c[lag], flags_c, lag)
        best[lag] = d = _step(d, c, row_d[lag], flags_d, lag)
