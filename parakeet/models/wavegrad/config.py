"""WaveGrad's settings. The defaults are the paper's Base model, at a hop of 256."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from parakeet.models.config import Config, DataConfig, VocoderTrainingConfig
from parakeet.schema import Settings

MAX_STEPS = 1000
DOWN_DILATIONS = (1, 2, 4)

Beta = Annotated[float, Field(gt=0, lt=1)]
Dilations = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class WaveGradDataConfig(DataConfig):
    batch_size: PositiveInt = 256
    clip_frames: PositiveInt = 24


class NetworkConfig(Settings):
    upsample_factors: tuple[PositiveInt, ...] = Field(default=(4, 4, 4, 2, 2), min_length=1)
    mel_channels: PositiveInt = 768
    up_channels: tuple[PositiveInt, ...] = (512, 512, 256, 128, 128)
    up_dilations: tuple[Dilations, ...] = ((1, 2, 1, 2),) * 2 + ((1, 2, 4, 8),) * 3
    down_channels: tuple[Annotated[int, Field(gt=0, multiple_of=2)], ...] = (32, 128, 128, 256, 512)
    level_encoding: Literal["sinusoidal", "coqui"] = "sinusoidal"
    # The linear schedule from whose noise levels training draws.
    train_betas: tuple[Beta, Beta] = (1e-6, 0.01)
    train_steps: PositiveInt = 1000
    # If it is not 0, the layers' inputs and output are scaled to unit variance for audio of this
    # deviation (Karras et al., 2022).
    audio_deviation: NonNegativeFloat = 0.0

    @property
    def reach(self) -> int:
        """How many frames to each side one step sees of the noisy audio or of the mel."""
        rates = [math.prod(self.upsample_factors[: i + 1]) for i in range(len(self.up_channels))]
        down = 2 / rates[-1] + sum((sum(DOWN_DILATIONS) + 1) / rate for rate in rates[:-1])
        up = sum((sum(d) + 1) / rate for d, rate in zip(self.up_dilations, rates, strict=True))
        return math.ceil(max(down + 2 / rates[0], 1) + up)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("up_channels", "up_dilations", "down_channels"):
            if len(getattr(self, key)) != len(self.upsample_factors):
                raise ValueError(
                    f"model.{key} has {len(getattr(self, key))} entries; it needs one for each of "
                    f"the {len(self.upsample_factors)} model.upsample_factors"
                )
        return self


class WaveGradTrainingConfig(VocoderTrainingConfig):
    lr: PositiveFloat = 2e-4
    max_grad_norm: NonNegativeFloat = 1.0
    max_iteration: PositiveInt = 1_000_000
    spectral_steps: int = Field(default=3, ge=2, le=12)  # of the sampler that the loss goes through


class WaveGradSynthesisConfig(Settings):
    betas: tuple[Beta, ...] = Field(default=(), max_length=MAX_STEPS)  # `parakeet tune` sets them


class WaveGradConfig(Config):
    data: WaveGradDataConfig = WaveGradDataConfig()
    model: NetworkConfig = NetworkConfig()
    training: WaveGradTrainingConfig = WaveGradTrainingConfig()
    synthesis: WaveGradSynthesisConfig = WaveGradSynthesisConfig()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.data.check_upsampling(self.model.upsample_factors)
        return self
