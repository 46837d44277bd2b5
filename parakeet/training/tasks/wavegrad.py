"""WaveGrad learns to tell the noise in audio, at a continuous noise level (algorithm 1)."""

from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn

from parakeet.data.features import Crop
from parakeet.models.wavegrad import schedule
from parakeet.models.wavegrad.config import WaveGradConfig
from parakeet.training.tasks import Batch
from parakeet.training.tasks.vocoder import VocoderTask

VALIDATION_STEPS = 6
JITTER = 0.7  # of the logarithms of a training sampler's noise levels


class WaveGradTask(VocoderTask):
    config: WaveGradConfig
    name = "noise"

    def __init__(self, config: WaveGradConfig, network: Any, notes: dict[str, Any]) -> None:
        super().__init__(config, network, notes)
        betas = np.linspace(*config.model.train_betas, config.model.train_steps)
        self.levels = np.concatenate([[1], np.cumprod(1 - betas) ** 0.5])

    def blocks(self) -> list[tuple[nn.Layer, str]]:
        network = self.network
        return [(x, "forward") for x in (*network.dblocks, *network.films, *network.ublocks)]

    def example(self, crop: Crop, rng: np.random.Generator) -> Batch:
        index = rng.integers(len(self.levels) - 1)
        level = np.float32(rng.uniform(self.levels[index + 1], self.levels[index]))
        noise = rng.standard_normal(len(crop.audio), np.float32)
        return {"audio": crop.audio, "mel": crop.mel, "level": np.array(level), "noise": noise}

    def own_loss(self, batch: dict[str, Tensor]) -> Tensor:
        level = batch["level"].unsqueeze(1)
        noisy = level * batch["audio"] + ((1 - level) * (1 + level)).sqrt() * batch["noise"]
        errors = (self.network(noisy, batch["mel"], batch["level"]) - batch["noise"]).abs()
        if deviation := self.config.model.audio_deviation:  # the error of the layers' own output
            errors = errors * (1 + (1 - level * level) / (level * deviation) ** 2).sqrt()
        return errors.mean()

    def generate(self, batch: dict[str, Tensor], step: int | None) -> Tensor:
        audio = batch["noise"]
        for line in schedule.steps_of(self._betas(step)):
            predicted = self.network(audio, batch["mel"], paddle.full([len(audio)], line.level))
            audio = line.apply(audio, predicted, paddle.randn(audio.shape))
        return audio

    def _betas(self, step: int | None) -> np.ndarray:
        """Another short schedule at each step, so that the network is tied to none."""
        if step is None:
            return schedule.choose_betas(VALIDATION_STEPS)
        rng = np.random.default_rng([self.config.training.seed, 4, step])
        ratios = schedule.log_ratios(schedule.choose_betas(self.config.training.spectral_steps))
        return schedule.from_log_ratios(np.sort(ratios + rng.uniform(-JITTER, JITTER, len(ratios))))


TASK = WaveGradTask
