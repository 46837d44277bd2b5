"""A vocoder learns from random crops by its own loss and, if asked, from how its samples sound."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import Tensor
from paddle.distributed.fleet.utils import recompute
from paddle.utils import flatten, map_structure, pack_sequence_as

from parakeet.audio.probe import probe_audio
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.features import Crop, Features
from parakeet.training.spectral import SpectralLoss
from parakeet.training.tasks import Batch, Preview, Task, tensors

PREVIEW_SECONDS = 3
CPU_FRAMES = 128  # in one pass


class VocoderTask(Task):
    name: str  # of its own loss

    def __init__(self, config: Any, network: Any, notes: dict[str, Any]) -> None:
        super().__init__(config, network, notes)
        self.spectral = SpectralLoss(self.recipe.sample_rate)
        self.frames = self.whole(config.data.clip_frames)
        self.yardstick = (self.frames, config.training.spectral_weight)
        self.cpu_clips = max(CPU_FRAMES // self.frames, 1)
        for layer, method in self.blocks() if config.training.recompute else ():
            setattr(layer, method, functools.partial(_recomputed, getattr(layer, method)))

    @abstractmethod
    def blocks(self) -> list[tuple[paddle.nn.Layer, str]]:
        """The layers' methods that `training.recompute` applies to.

        None may draw noise, and each needs an input that gradients pass through.
        """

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
            crop = Features(example.clip, self.recipe).random_crop(self.frames, example.rng)
            items.append(self.example(crop, example.rng))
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


def _recomputed(method: Callable[..., Any], *inputs: Any) -> Any:
    if not paddle.is_grad_enabled():
        return method(*inputs)
    layouts = []  # Paddle follows gradients only through flat lists of tensors

    def flat(*tensors: Tensor) -> tuple[Tensor, ...]:
        output = method(*pack_sequence_as(inputs, tensors))
        layouts.append(map_structure(id, output))
        return tuple(x.clone() for x in flatten(output))  # an input may not come back as it is

    outputs = recompute(flat, *flatten(inputs), preserve_rng_state=False)
    return pack_sequence_as(layouts[0], flatten(outputs))


def _stack(items: list[Batch]) -> Batch:
    return {name: np.stack([item[name] for item in items]) for name in items[0]}
