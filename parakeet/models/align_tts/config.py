"""AlignTTS's settings. The defaults are the paper's sizes."""

from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from parakeet.models.config import (
    AligningTrainingConfig,
    Dropout,
    MelVoiceConfig,
    VoiceNetworkConfig,
    check_heads,
)


class NetworkConfig(VoiceNetworkConfig):
    channels: int = Field(default=768, gt=0, multiple_of=2)
    encoder_layers: PositiveInt = 6
    encoder_heads: PositiveInt = 2
    encoder_conv_channels: PositiveInt = 768
    decoder_layers: PositiveInt = 6
    decoder_heads: PositiveInt = 2
    decoder_conv_channels: PositiveInt = 768
    n_positions: PositiveInt = 5000  # frames; a longer sentence is decoded in parts


class AlignTTSTrainingConfig(AligningTrainingConfig):
    lr: PositiveFloat = 1e-4
    warmup_steps: NonNegativeInt = 4000
    max_grad_norm: NonNegativeFloat = 1.0
    max_iteration: PositiveInt = 240_000
    dropout: Dropout = 0.1
    # The phases of section 3.1. After these three, only the duration predictor learns.
    alignment_steps: NonNegativeInt = 40_000
    decoder_steps: NonNegativeInt = 40_000
    joint_steps: NonNegativeInt = 80_000


class AlignTTSConfig(MelVoiceConfig):
    model: NetworkConfig = NetworkConfig()
    training: AlignTTSTrainingConfig = AlignTTSTrainingConfig()

    @model_validator(mode="after")
    def _check(self) -> Self:
        model, data = self.model, self.data
        check_heads(model.channels, model.encoder_heads, model.decoder_heads)
        if model.n_positions * model.channels > 2 * 10**7:
            raise ValueError(
                "model.n_positions times model.channels is past the limit of 20,000,000"
            )
        if (frames := data.frames(int(data.max_seconds * data.sample_rate))) > model.n_positions:
            raise ValueError(
                f"data.max_seconds ({data.max_seconds:g}) is {frames} frames, more than "
                f"model.n_positions ({model.n_positions})"
            )
        return self
