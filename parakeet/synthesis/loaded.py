"""What vocoders and voices have in common."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.interface import Graph, Runner
from parakeet.models.registry import Model

# Each numeric option's type and limits.
RANGES: dict[str, tuple[Any, float, float]] = {
    "seed": (Integral, 0, math.inf),
    "sigma": (Real, 0, 10),
    "steps": (Integral, 1, 1000),
    "chunk_frames": (Integral, 1, math.inf),
    "speed": (Real, 0.1, 10),
    "noise_scale": (Real, 0, 5),
    "duration_noise_scale": (Real, 0, 5),
    "max_frames": (Integral, 1, 10**9),
}


def check_ranges(**options: Any) -> None:
    for name, (kind, low, high) in RANGES.items():
        value = options.get(name)
        if value is not None and not (isinstance(value, kind) and low <= value <= high):
            number = "a whole number" if kind is Integral else "a number"
            limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
            raise ParakeetError(f"{name} is {value!r}; it must be {number} {limits}")


class LoadedModel:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.name = model.source
        self.config = model.config
        self.recipe = model.config.data.recipe
        self.sample_rate = model.config.data.sample_rate
        self.hop_length = model.config.data.hop_length
        model, runners = model.without_scaffold(), []

        def start(graph: Graph) -> Runner:
            runners.append(runtime.runner(model, graph))
            return runners[-1]

        self._sampler = model.sampler(start)
        # How the network runs: as its last graph, which is most of the work, unless one fell back.
        telling = [runner for runner in runners if not runner.compiled] or runners
        self.engine = telling[-1].description if runners else "NumPy"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.sample_rate} Hz, {self.engine}>"

    def _finite(self, audio: Array) -> Array:
        if not np.isfinite(audio).all():
            raise ParakeetError(
                f"{self.name} gave NaN or infinite values; try less noise, or another checkpoint"
            )
        return audio
