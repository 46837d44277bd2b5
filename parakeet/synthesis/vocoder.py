"""Mels to audio, whatever the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parakeet.audio.conversion import check_conversion, convert_mel
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, as_audio, resample, usual_length
from parakeet.errors import ParakeetError
from parakeet.synthesis.loaded import LoadedModel, check_ranges


class Vocoder(LoadedModel):
    """A loaded vocoder. Audio is float32 with full scale at 1; mels are [n_mels, frames]."""

    def mel(self, audio: ArrayLike, sample_rate: int) -> Array:
        """The mel of audio at any rate, in this checkpoint's recipe."""
        return self.recipe.mel(resample(as_audio(audio), sample_rate, self.sample_rate))

    def convert(self, mel: ArrayLike, recipe: MelRecipe) -> Array:
        """From a mel in another `recipe`, such as a loaded model's, to one in this checkpoint's."""
        check_conversion(recipe, self.recipe, ("that recipe", self.name))
        return convert_mel(recipe.as_mel(mel), recipe, self.recipe)

    def vocode(self, mel: ArrayLike, seed: int | None = 0, **options: Any) -> Array:
        """Exactly frames * hop samples: the chunks of `stream`, joined."""
        return np.concatenate(list(self.stream(mel, seed, **options)))

    def stream(self, mel: ArrayLike, seed: int | None = 0, **options: Any) -> Iterator[Array]:
        """Yields audio as it is made. A `seed` of None gives other noise at each call.

        WaveFlow's options are `sigma`, the noise's deviation; `noise`, a latent [frames * hop] to
        use as given; and `chunk_frames`. WaveGrad's are `steps` or `betas`; `noise`, the start and
        then each draw, [steps, frames * hop]; and `chunk_frames`. Griffin-Lim's is `steps`.
        """
        options = self.check_options(seed, **options)
        mel, rng = self.recipe.as_mel(mel), np.random.default_rng(seed)
        frames = mel.shape[1]
        if "noise" in self._sampler.options - options.keys():  # a network, free to go on a little
            mel = np.pad(mel, [(0, 0), (0, usual_length(frames) - frames)], "edge")
        return self._first(frames * self.hop_length, self._sampler.stream(mel, rng, **options))

    def _first(self, samples: int, chunks: Iterator[Array]) -> Iterator[Array]:
        while samples:
            yield (audio := self._finite(next(chunks)[:samples]))
            samples -= len(audio)

    def resynthesize(
        self, audio: ArrayLike, sample_rate: int, seed: int | None = 0, **options: Any
    ) -> Array:
        """`vocode(mel(audio))` with the input's loudness and timing, which a round trip changes."""
        audio = resample(as_audio(audio), sample_rate, self.sample_rate)
        generated = self.vocode(self.recipe.mel(audio), seed, **options)
        lead = self.recipe.lead(len(audio))
        generated = np.pad(generated[lead:], (0, lead))
        return generated * (audio.std() / max(generated[: len(audio)].std(), 1e-12))

    def check_options(self, seed: int | None = 0, **options: Any) -> dict[str, Any]:
        """Returns the options that are set, or refuses them."""
        options = {name: value for name, value in options.items() if value is not None}
        if unknown := options.keys() - self._sampler.options:
            raise ParakeetError(
                f"{self.name} has no option {', '.join(sorted(unknown))}; "
                f"it takes seed, {', '.join(sorted(self._sampler.options))}"
            )
        check_ranges(seed=seed, **options)
        return options
