"""WaveFlow learns from the likelihood of random crops and, if asked, from how its samples sound."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import paddle
from paddle import Tensor

from parakeet.audio.probe import probe_audio
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.features import Crop, Features
from parakeet.models.waveflow.config import WaveFlowConfig
from parakeet.models.waveflow.loss import WaveFlowLoss
from parakeet.models.waveflow.network import WaveFlow
from parakeet.training.spectral import SpectralLoss
from parakeet.training.tasks import Batch, Preview

PREVIEW_SECONDS = 3


class WaveFlowTask:
    frozen_until = 0

    def __init__(self, config: WaveFlowConfig, network: WaveFlow, fresh: Collection[str]) -> None:
        self.config, self.network = config, network
        self.recipe = config.data.recipe
        self.likelihood = WaveFlowLoss(config.model.sigma)
        self.spectral = SpectralLoss(self.recipe.sample_rate)
        self.frames = config.whole_blocks(config.data.clip_frames)
        self.yardstick: object = (self.frames, config.training.spectral_weight)

    def probe(self) -> Batch:
        audio = probe_audio(self.frames * self.recipe.hop_length, self.recipe.sample_rate)
        crop = Crop(self.recipe.mel(audio), self.recipe.target(audio))
        return self._stack([crop], [np.random.default_rng(0)])

    def batch(self, examples: Sequence[Example]) -> Batch:
        crops = []
        for example in examples:
            features = Features(example.clip, self.recipe)
            start = example.rng.integers(max(len(features) - self.frames, 0), endpoint=True)
            crops.append(features.crop(int(start), self.frames))
        return self._stack(crops, [example.rng for example in examples])

    def _stack(self, crops: list[Crop], rngs: list[np.random.Generator]) -> Batch:
        audio = np.stack([crop.audio for crop in crops])
        # Digital silence has unbounded likelihood; half a 16-bit step of dither bounds it.
        dither = np.stack([rng.random(audio.shape[1], np.float32) - 0.5 for rng in rngs]) / 2**15
        return {
            "audio": audio + dither,
            "mel": np.stack([crop.mel for crop in crops]),
            "noise": np.stack([self._noise(rng, self.frames) for rng in rngs]),
        }

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        training = self.config.training
        nll = self.likelihood(*self.network(batch["audio"], batch["mel"]))
        if not training.spectral_weight or (step is not None and step <= training.spectral_start):
            return {"loss": nll, "nll": nll}
        spectral = self.spectral(self.network.inverse(batch["noise"], batch["mel"]), batch["audio"])
        return {"loss": nll + training.spectral_weight * spectral, "nll": nll, "spectral": spectral}

    def optimizer(self) -> paddle.optimizer.Optimizer:
        return paddle.optimizer.Adam(self.config.training.lr, parameters=self.network.parameters())

    def pace(self, step: int) -> float:
        return 1

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        longest = math.ceil(PREVIEW_SECONDS * self.recipe.sample_rate / self.recipe.hop_length)
        for clip in clips:
            features = Features(clip, self.recipe)
            frames = self.config.whole_blocks(min(len(features), longest))
            crop = features.crop(0, frames)
            noise = self._noise(np.random.default_rng(0), frames)
            audio = self.network.inverse(*map(paddle.to_tensor, (noise[None], crop.mel[None])))
            yield Preview(audio[0].numpy(), crop.audio)

    def _noise(self, rng: np.random.Generator, frames: int) -> np.ndarray:
        samples = frames * self.recipe.hop_length
        return self.config.model.sigma * rng.standard_normal(samples, np.float32)


TASK = WaveFlowTask
