"""Griffin-Lim as a vocoder: the baseline that needs no weights."""

from collections.abc import Iterator

import numpy as np

from parakeet.audio.griffin_lim import griffin_lim
from parakeet.audio.signal import Array
from parakeet.models.config import Config
from parakeet.models.interface import Engine, Sampler


class GriffinLimSampler(Sampler):
    options = frozenset({"steps"})

    def __init__(self, config: Config, engine: Engine) -> None:
        self.recipe = config.data.recipe

    def stream(self, mel: Array, rng: np.random.Generator, steps: int = 32) -> Iterator[Array]:
        return griffin_lim(mel, self.recipe, rng, steps)
