"""Glow-TTS's settings. The defaults are the paper's LJ Speech model."""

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
    Odd,
    SynthesisConfig,
    VoiceNetworkConfig,
    check_heads,
    wavenet_reach,
)


class NetworkConfig(VoiceNetworkConfig):
    channels: PositiveInt = 192
    prenet_layers: NonNegativeInt = 3
    encoder_layers: PositiveInt = 6
    encoder_heads: PositiveInt = 2
    encoder_conv_channels: PositiveInt = 768
    encoder_kernel_size: PositiveInt = 3
    relative_window: NonNegativeInt = 4
    mean_only: bool = True  # the prior's scale is one
    duration_channels: PositiveInt = 256

    n_flows: PositiveInt = 12
    flow_channels: PositiveInt = 192
    flow_layers: PositiveInt = 4
    flow_kernel_size: Odd = 5
    flow_dilation_rate: PositiveInt = 1
    n_squeeze: PositiveInt = 2  # frames that the flows take as one step
    n_split: int = Field(default=4, gt=0, le=8, multiple_of=2)  # channels that are mixed
    sigmoid_scale: bool = False

    @property
    def flow_reach(self) -> int:
        """How many steps to each side the decoder sees."""
        shape = (self.flow_layers, self.flow_kernel_size, self.flow_dilation_rate)
        return self.n_flows * wavenet_reach(*shape)


class GlowTTSTrainingConfig(AligningTrainingConfig):
    lr: PositiveFloat = 1e-3
    warmup_steps: NonNegativeInt = 4000
    lr_half_life: NonNegativeInt = 60_000
    max_grad_norm: NonNegativeFloat = 5.0
    max_iteration: PositiveInt = 240_000
    prenet_dropout: Dropout = 0.5
    encoder_dropout: Dropout = 0.1
    flow_dropout: Dropout = 0.05


class GlowTTSSynthesisConfig(SynthesisConfig):
    noise_scale: NonNegativeFloat = 0.333


class GlowTTSConfig(MelVoiceConfig):
    model: NetworkConfig = NetworkConfig()
    training: GlowTTSTrainingConfig = GlowTTSTrainingConfig()
    synthesis: GlowTTSSynthesisConfig = GlowTTSSynthesisConfig()

    @model_validator(mode="after")
    def _check(self) -> Self:
        model = self.model
        check_heads(model.channels, model.encoder_heads)
        if self.data.n_mels * model.n_squeeze % model.n_split:
            raise ValueError(
                f"data.n_mels ({self.data.n_mels}) times model.n_squeeze ({model.n_squeeze}) "
                f"must be a multiple of model.n_split ({model.n_split})"
            )
        return self
