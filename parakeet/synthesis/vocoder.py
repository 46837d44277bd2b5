"""Mels to audio, whatever the model."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parakeet.audio.signal import Array, as_audio, resample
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
}


class Vocoder:
    """A loaded vocoder. Audio is float32 with full scale at 1; mels are [n_mels, frames]."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.name = model.source
        self.config = model.config
        self.recipe = model.config.data.recipe
        self.sample_rate = self.recipe.sample_rate
        self.hop_length = self.recipe.hop_length
        self.engine = "NumPy"  # says how the network runs, if there is one

        def start(graph: Graph) -> Runner:
            runner = runtime.runner(model, graph)
            self.engine = runner.description
            return runner

        self._sampler = model.sampler(start)

    def __repr__(self) -> str:
        return f"<Vocoder {self.name}: {self.sample_rate} Hz, {self.engine}>"

    def mel(self, audio: ArrayLike, sample_rate: int) -> Array:
        """The mel of audio at any rate, in this checkpoint's recipe."""
        return self.recipe.mel(resample(as_audio(audio), sample_rate, self.sample_rate))

    def vocode(self, mel: ArrayLike, seed: int | None = 0, **options: Any) -> Array:
        """Exactly frames * hop samples: the chunks of `stream`, joined."""
        return np.concatenate(list(self.stream(mel, seed, **options)))

    def stream(self, mel: ArrayLike, seed: int | None = 0, **options: Any) -> Iterator[Array]:
        """Yields audio as it is made. A `seed` of None gives other noise at each call.

        WaveFlow's options are `sigma`, the noise's deviation; `noise`, a latent [frames * hop] to
        use as given; and `chunk_frames`. Griffin-Lim's is `steps`.
        """
        options = self.check_options(seed, **options)
        rng = np.random.default_rng(seed)
        return map(self._finite, self._sampler.stream(self.recipe.as_mel(mel), rng, **options))

    def resynthesize(
        self, audio: ArrayLike, sample_rate: int, seed: int | None = 0, **options: Any
    ) -> Array:
        """`vocode(mel(audio))` with the input's loudness and timing, which the recipe changes."""
        audio = resample(as_audio(audio), sample_rate, self.sample_rate)
        generated = self.vocode(self.recipe.mel(audio), seed, **options)
        lead = self.recipe.lead(len(audio))
        return np.pad(generated[lead:], (0, lead)) / self.recipe.gain(audio)

    def check_options(self, seed: int | None = 0, **options: Any) -> dict[str, Any]:
        """Returns the options that are set, or refuses them."""
        options = {name: value for name, value in options.items() if value is not None}
        if unknown := options.keys() - self._sampler.options:
            raise ParakeetError(
                f"{self.name} has no option {', '.join(sorted(unknown))}; "
                f"it takes seed, {', '.join(sorted(self._sampler.options))}"
            )
        for name, (kind, low, high) in RANGES.items():
            value: Any = seed if name == "seed" else options.get(name)
            if value is not None and not (isinstance(value, kind) and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
                raise ParakeetError(f"{name} is {value!r}; it must be {number} {limits}")
        return options

    def _finite(self, audio: Array) -> Array:
        if not np.isfinite(audio).all():
            raise ParakeetError(
                f"{self.name} gave NaN or infinite audio. Try a lower sigma, and check that the "
                f"mel is in its recipe: {self.recipe}"
            )
        return audio
