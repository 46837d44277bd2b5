"""From a mel in one recipe to the mel that another recipe would make of the same sound."""

import numpy as np

from parakeet.audio.mel import BLOCK_FRAMES, LOUDEST, STRAY, MelRecipe
from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError, listing

TINY = 1e-12
UNCOVERED = 0.05  # the share of a recipe's bands that may be guessed from their neighbours
COARSER = 1.5  # how much detail, in time or frequency, may be made up
SPECTRAL = ("sample_rate", "n_fft", "win_length", "fmin", "fmax", "n_mels", "preemphasis")


def check_conversion(source: MelRecipe, target: MelRecipe, names: tuple[str, str]) -> None:
    """Refuses if the `source` lacks what the `target` needs."""
    problems = []
    has, needs = _centres(source), _centres(target)
    covered = (source.fmin <= needs) & (needs <= source.fmax)
    shared = (target.fmin <= has) & (has <= target.fmax)
    if covered.mean() < 1 - UNCOVERED:
        problems.append(
            f"the bands span {source.fmin:g} to {source.fmax:g} Hz, "
            f"but {target.fmin:g} to {target.fmax:g} Hz are needed"
        )
    if covered.sum() > COARSER * shared.sum():
        problems.append(f"{shared.sum()} bands cover what needs {covered.sum()}")
    for key, finest in (("hop_length", 0), ("win_length", 1 / COARSER)):
        given, wanted = (1000 * getattr(x, key) / x.sample_rate for x in (source, target))
        if not finest <= given / wanted <= COARSER:
            problems.append(f"{key} is {given:.1f} ms, but about {wanted:.1f} ms is needed")
    if problems:
        heading = f"the mels of {names[0]} cannot be converted well for {names[1]}"
        raise ParakeetError(listing(heading, problems))


def convert_mel(mel: Array, source: MelRecipe, target: MelRecipe) -> Array:
    """The result lasts as long, to the nearest frame, and lies within the target's range."""
    logs = source.to_natural(mel).clip(max=LOUDEST + STRAY / 2)
    if any(getattr(source, key) != getattr(target, key) for key in SPECTRAL):
        blocks = (mel[:, i : i + BLOCK_FRAMES] for i in range(0, mel.shape[1], BLOCK_FRAMES))
        bands = np.hstack([_rebanded(block, source, target) for block in blocks])
        logs = np.log(bands + TINY).clip(max=LOUDEST + STRAY / 2)
    return target.from_natural(_retimed(logs, source, target))


def spectra_of(mel: Array, recipe: MelRecipe) -> Array:
    """Non-negative spectra [frames, bins] that give this mel, by multiplicative updates."""
    bands, bank = np.exp(recipe.to_natural(mel).clip(max=LOUDEST + STRAY).T), recipe.bank
    coverage = bank.sum(axis=0) + TINY
    magnitudes = (bands / (bank.sum(axis=1) + TINY)) @ bank / coverage
    for _ in range(30):
        magnitudes *= (bands / (magnitudes @ bank.T + TINY)) @ bank / coverage
    return magnitudes / _emphasis(recipe)


def _rebanded(mel: Array, source: MelRecipe, target: MelRecipe) -> Array:
    known = source.bank.any(axis=0)
    hz, places = _bins(source)[known], np.arange(known.sum())
    # Bins past the source's bands take the nearest one's value.
    place = np.interp(_bins(target), hz, places)
    mixing = (1 - np.abs(place[:, None] - places)).clip(min=0)
    gain = (target.win_length * target.sample_rate / source.win_length / source.sample_rate) ** 0.5
    bank = (target.bank * _emphasis(target) * gain) @ mixing.astype(np.float32)
    return bank @ spectra_of(mel, source)[:, known].T


def _retimed(logs: Array, source: MelRecipe, target: MelRecipe) -> Array:
    """Catmull-Rom interpolation of the magnitudes' roots; a straight line would blur them."""
    step = target.hop_length * source.sample_rate / (target.sample_rate * source.hop_length)
    first, wanted = ((x.n_fft / 2 - x.margin) / x.hop_length for x in (source, target))
    if step == 1 and first == wanted:
        return logs
    places = (np.arange(max(round(logs.shape[1] / step), 1)) + wanted) * step - first
    whole, t = np.floor(places).astype(int), (places % 1).astype(np.float32)
    a, b, c, d = (np.exp(logs.take(whole + i, axis=1, mode="clip") / 2) for i in (-1, 0, 1, 2))
    roots = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return 2 * np.log(np.maximum(roots, np.minimum(b, c) / 2) + TINY)


def _bins(recipe: MelRecipe) -> np.ndarray:
    return np.fft.rfftfreq(recipe.n_fft, 1 / recipe.sample_rate)


def _centres(recipe: MelRecipe) -> np.ndarray:
    return _bins(recipe)[recipe.bank.argmax(axis=1)]


def _emphasis(recipe: MelRecipe) -> Array:
    """What pre-emphasis multiplies each bin by."""
    delay = np.exp(-2j * np.pi * _bins(recipe) / recipe.sample_rate)
    return np.abs(1 - recipe.preemphasis * delay).astype(np.float32)
