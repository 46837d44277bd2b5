"""Noise schedules, and the sampler's update. A schedule is its betas, from the least noise up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parakeet.errors import ParakeetError
from parakeet.models.wavegrad.config import MAX_STEPS

# The paper's three, each with the most steps that it is stretched to.
PUBLISHED = {
    24: np.array([7e-6, 1.4e-4, 2.1e-3, 2.8e-2, 0.35, 0.7]),
    199: np.linspace(1e-4, 0.05, 50),
    MAX_STEPS: np.linspace(1e-6, 0.01, 1000),
}
SAFE_STEPS = 50


@dataclass(frozen=True)
class Step:
    """One line of algorithm 2."""

    level: float  # the root of the cumulative alpha
    gain: float
    removed: float
    added: float

    def apply(self, noisy: Any, predicted_noise: Any, draw: Any) -> Any:
        """On arrays or tensors."""
        return (self.gain * (noisy - self.removed * predicted_noise) + self.added * draw).clip(
            -1, 1
        )


def steps_of(betas: np.ndarray) -> list[Step]:
    """In the order in which they are taken."""
    noise = -np.expm1(np.log1p(-betas).cumsum())  # 1 - cumulative alpha, with its small digits
    before = np.concatenate([[0], noise[:-1]])
    columns = (
        (1 - noise) ** 0.5,
        (1 - betas) ** -0.5,
        betas / noise**0.5,
        (betas * before / noise) ** 0.5,
    )
    return [Step(*map(float, row)) for row in zip(*columns, strict=True)][::-1]


def log_ratios(betas: np.ndarray) -> np.ndarray:
    """The logarithm of noise over signal, as deviations, at each step."""
    total = -np.log1p(-betas).cumsum()
    return 0.5 * (total + np.log(-np.expm1(-total)))


def from_log_ratios(ratios: np.ndarray, steps: int | None = None) -> np.ndarray:
    """The betas of rising `ratios`, first interpolated to that many `steps`."""
    places = np.linspace(0, len(ratios) - 1, steps or len(ratios))
    ratios = np.interp(places, np.arange(len(ratios)), ratios)
    return -np.expm1(-np.diff(np.logaddexp(0, 2 * ratios), prepend=0))


def choose_betas(steps: int | None, tuned: Sequence[float] = ()) -> np.ndarray:
    """The tuned schedule, which suits only its own length, or a published one stretched to fit."""
    if tuned and steps in (None, len(tuned)):
        return np.array(tuned)
    steps = steps or SAFE_STEPS
    if steps < 2:
        raise ParakeetError(f"steps is {steps}; WaveGrad takes from 2 to {MAX_STEPS}")
    betas = PUBLISHED[min(most for most in PUBLISHED if steps <= most)]
    return betas if len(betas) == steps else from_log_ratios(log_ratios(betas), steps)


def as_betas(values: ArrayLike) -> np.ndarray:
    betas = np.asarray(values)
    if betas.dtype.kind not in "fiu" or betas.ndim != 1 or not 1 <= len(betas) <= MAX_STEPS:
        raise ParakeetError(f"betas must be a list of 1 to {MAX_STEPS} numbers")
    for index, beta in enumerate(betas):
        if not 0 < beta < 1:
            raise ParakeetError(f"betas[{index}] is {beta:g}; each must lie between 0 and 1")
    return betas.astype(np.float64)
