"""Padded batches of whole clips with their text, for training a voice."""

from collections.abc import Sequence

import numpy as np

from parakeet.audio.files import read_array
from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array
from parakeet.data.batches import Example, padded_stack
from parakeet.data.corpus import Clip
from parakeet.data.features import Crop, Features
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
        """Each clip whole. Mels and audio are padded with silence."""
        clips = [example.clip for example in examples]
        features = [Features(clip, self.data.recipe) for clip in clips]
        frames = [len(one) for one in features]
        crops = [one.crop(0, max(frames)) for one in features]
        batch = _stack([self.frontend.encode(clip.text) for clip in clips], crops, frames)
        if self.model.d_vectors:
            width = self.model.speaker_channels
            batch["d_vectors"] = np.stack([read_d_vector(clip, width) for clip in clips])
        elif names := self.model.speakers:
            ids = [names.index(c.speaker) if c.speaker else self.default_speaker for c in clips]
            batch["speakers"] = np.array(ids, np.int64)
        return batch

    def probe(self) -> dict[str, np.ndarray]:
        audio = probe_audio(48 * self.data.hop_length, self.data.sample_rate)
        crop = Crop(self.data.mel(audio), self.data.target(audio))
        return _stack([[0, 1, 0, 2, 0]], [crop], [crop.mel.shape[1]])


def _stack(texts: list[list[int]], crops: list[Crop], frames: list[int]) -> dict[str, np.ndarray]:
    return {
        "ids": padded_stack([np.array(ids, np.int64) for ids in texts]),
        "token_lengths": np.array([len(ids) for ids in texts], np.int64),
        "mel": np.stack([crop.mel for crop in crops]),
        "audio": np.stack([crop.audio for crop in crops]),
        "frame_lengths": np.array(frames, np.int64),
    }
