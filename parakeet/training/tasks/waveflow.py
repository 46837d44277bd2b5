"""WaveFlow learns from the likelihood of audio."""

import numpy as np
from paddle import Tensor, nn

from parakeet.data.features import Crop
from parakeet.models.waveflow.config import WaveFlowConfig
from parakeet.models.waveflow.loss import WaveFlowLoss
from parakeet.training.tasks import Batch
from parakeet.training.tasks.vocoder import VocoderTask


class WaveFlowTask(VocoderTask):
    config: WaveFlowConfig
    name = "nll"

    def blocks(self) -> list[tuple[nn.Layer, str]]:
        return [(flow, way) for flow in self.network.flows for way in ("forward", "inverse")]

    def whole(self, frames: int) -> int:
        return self.config.whole_blocks(frames)

    def example(self, crop: Crop, rng: np.random.Generator) -> Batch:
        # Digital silence has unbounded likelihood; half a 16-bit step of dither bounds it.
        dither = (rng.random(len(crop.audio), np.float32) - 0.5) / 2**15
        noise = self.config.model.sigma * rng.standard_normal(len(crop.audio), np.float32)
        return {"audio": crop.audio + dither, "mel": crop.mel, "noise": noise}

    def own_loss(self, batch: dict[str, Tensor]) -> Tensor:
        return WaveFlowLoss(self.config.model.sigma)(*self.network(batch["audio"], batch["mel"]))

    def generate(self, batch: dict[str, Tensor], step: int | None) -> Tensor:
        return self.network.inverse(batch["noise"], batch["mel"])


TASK = WaveFlowTask
