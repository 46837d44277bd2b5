"""A vocoder learns from random crops by its own loss and, if asked, from how its samples sound."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from paddle import Tensor

from parakeet.audio.probe import probe_audio
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.features import Crop, Features
from parakeet.training.spectral import SpectralLoss
from parakeet.training.tasks import Batch, Preview, Task, tensors

PREVIEW_SECONDS = 3


class VocoderTask(Task):
    name: str  # of its own loss

    def __init__(self, config: Any, network: Any, notes: dict[str, Any]) -> None:
        super().__init__(config, network, notes)
        self.spectral = SpectralLoss(self.recipe.sample_rate)
        self.frames = self.whole(config.data.clip_frames)
        self.yardstick = (self.frames, config.training.spectral_weight)

    def whole(self, frames: int) -> int:
        """Rounds up to a length that the network takes."""
        return frames

    @abstractmethod
    def example(self, crop: Crop, rng: np.random.Generator) -> Batch:
        """`audio`, `mel` and all that is random, without a batch axis."""

    @abstractmethod
    def own_loss(self, batch: dict[str, Tensor]) -> Tensor: ...

    @abstractmethod
    def generate(self, batch: dict[str, Tensor], step: int | None) -> Tensor:
        """Audio from the batch's mels, which gradients pass through."""

    def probe(self) -> Batch:
        audio = probe_audio(self.frames * self.recipe.hop_length, self.recipe.sample_rate)
        crop = Crop(
            self.recipe.mel(audio)[:, : self.frames], self.recipe.target(audio)[: len(audio)]
        )
        return _stack([self.example(crop, np.random.default_rng(0))])

    def batch(self, examples: Sequence[Example]) -> Batch:
        items = []
        for example in examples:
            features = Features(example.clip, self.recipe)
            start = example.rng.integers(max(len(features) - self.frames, 0), endpoint=True)
            items.append(self.example(features.crop(int(start), self.frames), example.rng))
        return _stack(items)

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        training, own = self.config.training, self.own_loss(batch)
        if not training.spectral_weight or (step is not None and step <= training.spectral_start):
            return {"loss": own, self.name: own}
        spectral = self.spectral(self.generate(batch, step), batch["audio"])
        return {
            "loss": own + training.spectral_weight * spectral,
            self.name: own,
            "spectral": spectral,
        }

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        longest = math.ceil(PREVIEW_SECONDS * self.recipe.sample_rate / self.recipe.hop_length)
        for clip in clips:
            features = Features(clip, self.recipe)
            crop = features.crop(0, self.whole(min(len(features), longest)))
            batch = tensors(_stack([self.example(crop, np.random.default_rng(0))]))
            yield Preview(self.generate(batch, None)[0].numpy(), crop.audio)


def _stack(items: list[Batch]) -> Batch:
    return {name: np.stack([item[name] for item in items]) for name in items[0]}
