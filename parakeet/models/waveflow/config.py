"""WaveFlow's settings. The defaults are the paper's 64-channel model."""

import math
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from parakeet.models.config import Config, VocoderTrainingConfig
from parakeet.schema import Settings

# Per number of rows, dilations with which eight layers see every row above (section 3.3).
ROW_DILATIONS = {
    8: (1,),
    16: (1,),
    32: (1, 2, 4),
    64: (1, 2, 4, 8, 16),
    128: (1, 2, 4, 8, 16, 32, 64),
}
COLUMN_DILATIONS = (1, 2, 4, 8, 16, 32, 64, 128)


class NetworkConfig(Settings):
    upsample_factors: tuple[PositiveInt, ...] = (16, 16)
    n_flows: int = Field(default=8, gt=0, multiple_of=2)
    n_layers: PositiveInt = 8
    n_group: int = 16
    channels: PositiveInt = 64
    kernel_size: tuple[PositiveInt, PositiveInt] = (3, 3)
    sigma: PositiveFloat = 1.0
    audio_gain: PositiveFloat = 1.0  # speech near unit variance is learnt sooner

    @property
    def dilations(self) -> list[tuple[int, int]]:
        """Each layer's dilation along rows and columns. Both series start over when they end."""
        rows, columns = ROW_DILATIONS[self.n_group], COLUMN_DILATIONS
        return [(rows[i % len(rows)], columns[i % len(columns)]) for i in range(self.n_layers)]


class WaveFlowConfig(Config):
    model: NetworkConfig = NetworkConfig()
    training: VocoderTrainingConfig = VocoderTrainingConfig()

    def whole_blocks(self, frames: float) -> int:
        """Rounds up to frames that fill whole columns. Any number does if the rows divide a hop."""
        block = math.lcm(self.model.n_group, self.data.hop_length) // self.data.hop_length
        return math.ceil(frames / block) * block

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.data.check_upsampling(self.model.upsample_factors)
        if self.model.n_group not in ROW_DILATIONS:
            raise ValueError(
                f"model.n_group is {self.model.n_group}; it must be one of {list(ROW_DILATIONS)}"
            )
        return self
