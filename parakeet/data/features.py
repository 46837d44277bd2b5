"""Each clip's mel and samples, computed on first use and cached outside the corpus."""

import contextlib
from dataclasses import dataclass

import numpy as np

from parakeet.audio.files import read_array, read_audio, write_array
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, resample
from parakeet.data.corpus import Clip
from parakeet.errors import ParakeetError
from parakeet.storage import cache_folder, caching, fingerprint

LAYOUT_VERSION = 2


@dataclass(frozen=True)
class Crop:
    mel: Array  # [n_mels, frames]
    audio: Array  # [frames * hop]


class Features:
    """One row per frame: its mel, its samples and a checksum. So a crop is one short read."""

    def __init__(self, clip: Clip, recipe: MelRecipe) -> None:
        self._clip, self._recipe = clip, recipe
        status = clip.path.stat()
        key = fingerprint(
            LAYOUT_VERSION, clip.path.resolve(), status.st_size, status.st_mtime_ns, recipe
        )
        self._path = cache_folder("features") / f"{key}.npy"
        with contextlib.suppress(ParakeetError):  # absent or damaged: computed again
            self._rows = rows = read_array(self._path)
            plain = rows.dtype == np.float32 and rows.flags.c_contiguous and rows.size
            if (
                plain
                and rows.shape[1:] == (recipe.n_mels + recipe.hop_length + 1,)
                and self._sound(0, 1)
            ):
                return
        self._compute()

    def __len__(self) -> int:
        return len(self._rows)

    def whole(self) -> Crop:
        return self.crop(0, len(self))

    def random_crop(self, frames: int, rng: np.random.Generator) -> Crop:
        return self.crop(int(rng.integers(max(len(self) - frames, 0), endpoint=True)), frames)

    def crop(self, start: int, frames: int) -> Crop:
        """Past the clip's end comes silence."""
        if not self._sound(start, frames):
            self._compute()
        bands, present = self._recipe.n_mels, self._rows[start : start + frames, :-1]
        rows = np.zeros((frames, present.shape[1]), np.float32)
        rows[:, :bands] = self._recipe.silence.T
        rows[: len(present)] = present
        return Crop(rows[:, :bands].T, rows[:, bands:].reshape(-1))

    def _compute(self) -> None:
        recipe, recording = self._recipe, read_audio(self._clip.path)
        audio = resample(recording.audio, recording.sample_rate, recipe.sample_rate)
        samples = recipe.target(audio).reshape(-1, recipe.hop_length)
        self._rows = np.ascontiguousarray(np.hstack([recipe.mel(audio).T, samples, samples[:, :1]]))
        self._rows.view(np.uint32)[:, -1] = self._checksums(0, len(self))
        with caching():
            write_array(self._path, self._rows)

    def _sound(self, start: int, frames: int) -> bool:
        stored = self._rows[start : start + frames].view(np.uint32)[:, -1]
        return np.array_equal(stored, self._checksums(start, frames))

    def _checksums(self, start: int, frames: int) -> np.ndarray:
        """Each also holds the number of rows, so that a wrong header or a zeroed page shows."""
        bits = self._rows[start : start + frames].view(np.uint32)[:, :-1]
        return bits.sum(axis=1, dtype=np.uint32) + np.uint32(len(self))
