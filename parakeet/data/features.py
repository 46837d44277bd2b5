"""Each clip's mel and samples, computed on first use and cached outside the corpus."""

import contextlib
from dataclasses import dataclass

import numpy as np

from parakeet.audio.files import read_array, read_audio, write_array
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, resample
from parakeet.data.corpus import Clip
from parakeet.errors import ParakeetError
from parakeet.storage import cache_folder, fingerprint

LAYOUT_VERSION = 1


@dataclass(frozen=True)
class Crop:
    mel: Array  # [n_mels, frames]
    audio: Array  # [frames * hop]


class Features:
    """One row per frame, its mel and then its samples, so that a crop is one short read."""

    def __init__(self, clip: Clip, recipe: MelRecipe) -> None:
        self._bands, self._silence = recipe.n_mels, recipe.silence.T
        status = clip.path.stat()
        key = fingerprint(
            LAYOUT_VERSION, clip.path.resolve(), status.st_size, status.st_mtime_ns, recipe
        )
        path = cache_folder("features") / f"{key}.npy"
        with contextlib.suppress(ParakeetError):  # absent or damaged: computed again
            self._rows = read_array(path)
            return
        recording = read_audio(clip.path)
        audio = resample(recording.audio, recording.sample_rate, recipe.sample_rate)
        self._rows = np.hstack(
            [recipe.mel(audio).T, recipe.target(audio).reshape(-1, recipe.hop_length)]
        )
        write_array(path, self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def whole(self) -> Crop:
        return self.crop(0, len(self))

    def crop(self, start: int, frames: int) -> Crop:
        """Past the clip's end comes silence."""
        rows = np.zeros((frames, self._rows.shape[1]), np.float32)
        rows[:, : self._bands] = self._silence
        present = self._rows[start : start + frames]
        rows[: len(present)] = present
        return Crop(rows[:, : self._bands].T, rows[:, self._bands :].reshape(-1))
