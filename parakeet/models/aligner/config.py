"""The aligner's settings."""

from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from parakeet.audio.signal import MAX_RATE, MIN_RATE
from parakeet.models.config import AligningTrainingConfig, Config, TranscribedDataConfig
from parakeet.schema import Settings


class AlignerDataConfig(TranscribedDataConfig):
    sample_rate: int = Field(default=16000, ge=MIN_RATE, le=MAX_RATE)
    n_fft: int = Field(default=512, gt=0, le=2**15)
    win_length: PositiveInt = 400
    hop_length: PositiveInt = 160
    fmin: NonNegativeFloat = 60.0
    fmax: PositiveFloat = 7600.0
    n_mels: int = Field(default=32, gt=0, le=1024)
    peak: float = Field(default=0.999, ge=0, le=1)
    batch_size: PositiveInt = 8
    valid_size: NonNegativeInt = 8


class NetworkConfig(Settings):
    phones: tuple[str, ...] = ()  # training fills these in from the corpus
    n_states: PositiveInt = 3  # of each phone, which therefore lasts at least as many frames
    n_components: PositiveInt = 4  # of each state's mixture
    n_cepstra: PositiveInt = 13


class AlignerTrainingConfig(AligningTrainingConfig):
    lr: PositiveFloat = 0.03
    lr_half_life: NonNegativeInt = 250
    guide_steps: NonNegativeInt = 200
    max_iteration: PositiveInt = 600
    valid_interval: PositiveInt = 100
    save_interval: PositiveInt = 100


class AlignerSynthesisConfig(Settings):
    # Likelihood does not say where in a transition a boundary lies, and a model keeps to its own
    # habit. This many seconds are taken off each time.
    lag: float = Field(default=0.0, ge=-0.05, le=0.05)


class AlignerConfig(Config):
    data: AlignerDataConfig = AlignerDataConfig()
    model: NetworkConfig = NetworkConfig()
    training: AlignerTrainingConfig = AlignerTrainingConfig()
    synthesis: AlignerSynthesisConfig = AlignerSynthesisConfig()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model.n_cepstra > self.data.n_mels:
            raise ValueError(
                f"model.n_cepstra ({self.model.n_cepstra}) is more than "
                f"data.n_mels ({self.data.n_mels})"
            )
        return self
