"""Audio from a mel with no network: fast Griffin-Lim (Perraudin, Balazs and Søndergaard, 2013)."""

from collections.abc import Iterator

import numpy as np

from parakeet.audio.conversion import spectra_of
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, chunks
from parakeet.audio.spectrum import Spectrum, overlap_add, stft

MOMENTUM = 0.99
CHUNK_FRAMES = 2048
TINY = 1e-12


def griffin_lim(
    mel: Array, recipe: MelRecipe, rng: np.random.Generator, iterations: int
) -> Iterator[Array]:
    """Yields frames * hop samples in all. The chunks are exact: they join without a seam."""
    hop = recipe.hop_length
    # Each iteration carries a frame's influence as far as its window overlaps others.
    context = (iterations + 1) * ((recipe.n_fft - 1) // hop)
    seed = int(rng.integers(2**63))
    for chunk in chunks(mel.shape[1], max(CHUNK_FRAMES, 4 * context), context):
        magnitudes = spectra_of(mel[:, chunk.window], recipe)
        # A frame's first phases depend on its place in the mel, whichever chunk it is in.
        bits = np.random.PCG64(seed).advance(chunk.window.start * magnitudes.shape[1])
        phases = np.exp(2j * np.pi * np.random.Generator(bits).random(magnitudes.shape))
        audio = _iterate(magnitudes, phases.astype(np.complex64), recipe, iterations)
        yield audio[recipe.margin :][chunk.kept.start * hop : chunk.kept.stop * hop]


def _iterate(magnitudes: Array, phases: Spectrum, recipe: MelRecipe, iterations: int) -> Array:
    window, hop = recipe.window, recipe.hop_length
    weight = overlap_add(np.broadcast_to(window**2, (len(phases), len(window))), hop) + 1e-4

    def synthesize(phases: Spectrum) -> Array:
        frames = np.fft.irfft(magnitudes * phases, len(window)).astype(np.float32, copy=False)
        return overlap_add(frames * window, hop) / weight

    previous = np.zeros_like(phases)
    for _ in range(iterations):
        spectrum = stft(synthesize(phases), window, hop)
        phases = spectrum - MOMENTUM / (1 + MOMENTUM) * previous
        phases *= 1 / (np.abs(phases) + TINY)
        previous = spectrum
    return synthesize(phases)
