"""Padded batches of whole clips with their text, for training a voice."""

from collections.abc import Sequence

import numpy as np

from parakeet.audio.files import read_array
from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.features import Features
from parakeet.errors import ParakeetError
from parakeet.models.config import VoiceConfig
from parakeet.text.frontend import Frontend


def read_d_vector(clip: Clip, width: int) -> Array:
    """From the `.npy` file beside the clip's audio, at unit length."""
    path = clip.path.with_suffix(".npy")
    vector = read_array(path).squeeze()
    fits = vector.dtype.kind == "f" and vector.shape == (width,)
    if not (fits and np.isfinite(vector).all() and vector.any()):
        raise ParakeetError(f"{path} must hold a d-vector of {width} numbers")
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


class Utterances:
    def __init__(self, config: VoiceConfig) -> None:
        self.data, self.model = config.data, config.model
        self.frontend = Frontend(config.text, config.data.language)
        self.default_speaker = config.synthesis.speaker

    def batch(self, examples: Sequence[Example]) -> dict[str, np.ndarray]:
        """Each clip whole, and a random crop of it with the numbers of the crop's frames."""
        clips = [example.clip for example in examples]
        features = [Features(clip, self.data.recipe) for clip in clips]
        batch = self._stack(
            [self.frontend.encode(clip.text) for clip in clips],
            [one.crop(0, len(one)).audio for one in features],
            [example.rng for example in examples],
        )
        if self.model.d_vectors:
            width = self.model.speaker_channels
            batch["d_vectors"] = np.stack([read_d_vector(clip, width) for clip in clips])
        elif names := self.model.speakers:
            ids = [names.index(c.speaker) if c.speaker else self.default_speaker for c in clips]
            batch["speakers"] = np.array(ids, np.int64)
        return batch

    def probe(self) -> dict[str, np.ndarray]:
        audio = probe_audio(48 * self.data.hop_length, self.data.sample_rate)
        return self._stack([[0, 1, 0, 2, 0]], [audio], [np.random.default_rng(0)])

    def _stack(
        self, texts: list[list[int]], sounds: list[Array], rngs: list[np.random.Generator]
    ) -> dict[str, np.ndarray]:
        hop, size = self.data.hop_length, self.data.clip_frames
        frames = np.array([len(sound) // hop for sound in sounds], np.int64)
        tokens = np.array([len(ids) for ids in texts], np.int64)
        samples = max(frames.max(), size) * hop
        audio = np.stack([np.pad(sound, (0, samples - len(sound))) for sound in sounds])
        starts = [rng.integers(max(n - size, 0) + 1) for n, rng in zip(frames, rngs, strict=True)]
        return {
            "ids": np.array([ids + [0] * (tokens.max() - len(ids)) for ids in texts], np.int64),
            "token_lengths": tokens,
            "audio": audio,
            "frame_lengths": frames,
            "crop": np.stack(
                [x[s * hop : (s + size) * hop] for x, s in zip(audio, starts, strict=True)]
            ),
            "crop_frames": np.add.outer(starts, np.arange(size)).astype(np.int64),
        }
