"""The sections and keys that every model's config has."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from parakeet.audio.mel import MelRecipe
from parakeet.schema import Settings


class DataConfig(MelRecipe):
    batch_size: PositiveInt = 8  # over all processes
    valid_size: NonNegativeInt = 16
    clip_frames: PositiveInt = 65
    language: str = "en-us"

    @property
    def recipe(self) -> MelRecipe:
        return MelRecipe(**self.model_dump(include=set(MelRecipe.model_fields)))


class TrainingConfig(Settings):
    lr: PositiveFloat = 2e-4
    warmup_steps: NonNegativeInt = 0
    lr_half_life: NonNegativeInt = 0  # in steps; 0 holds the rate
    max_grad_norm: NonNegativeFloat = 10.0  # 0 never clips
    average_decay: float = Field(default=0.0, ge=0, lt=1)  # 0 keeps no average of the weights
    precision: Literal["auto", "fp32"] = "auto"
    max_iteration: PositiveInt = 3_000_000
    log_interval: PositiveInt = 10
    valid_interval: PositiveInt = 1000
    save_interval: PositiveInt = 10_000
    keep_checkpoints: PositiveInt = 3
    seed: NonNegativeInt = 0


class VocoderTrainingConfig(TrainingConfig):
    spectral_weight: NonNegativeFloat = 0.0
    spectral_start: NonNegativeInt = 0  # steps before the spectral loss joins in


class Config(Settings):
    """A model's own config narrows these sections. Its defaults are the paper's recipe."""

    data: DataConfig = DataConfig()
    model: Settings = Settings()
    training: TrainingConfig = TrainingConfig()
