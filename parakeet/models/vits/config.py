"""VITS's settings. The defaults are the paper's LJ Speech model."""

import math
from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from parakeet.models.config import (
    Dropout,
    Odd,
    TrainingConfig,
    VoiceConfig,
    VoiceDataConfig,
    VoiceNetworkConfig,
    check_heads,
    wavenet_reach,
)
from parakeet.schema import Settings


class NetworkConfig(VoiceNetworkConfig):
    channels: PositiveInt = 192
    latent_channels: int = Field(default=192, gt=0, multiple_of=2)

    encoder_layers: PositiveInt = 6
    encoder_heads: PositiveInt = 2
    encoder_conv_channels: PositiveInt = 768
    encoder_kernel_size: PositiveInt = 3

    stochastic_durations: bool = True
    duration_channels: PositiveInt = 192
    durations_by_speaker: bool = True

    n_flows: PositiveInt = 4
    flow_layers: PositiveInt = 4
    flow_kernel_size: Odd = 5
    flow_dilation_rate: PositiveInt = 1

    decoder_channels: PositiveInt = 512
    upsample_factors: tuple[PositiveInt, ...] = (8, 8, 2, 2)
    upsample_kernel_sizes: tuple[PositiveInt, ...] = (16, 16, 4, 4)
    block_kernel_sizes: tuple[Odd, ...] = (3, 7, 11)
    block_dilations: tuple[tuple[PositiveInt, ...], ...] = ((1, 3, 5), (1, 3, 5), (1, 3, 5))
    block_pairs: bool = True  # HiFi-GAN's first kind of block: a plain convolution after each

    @property
    def flow_reach(self) -> int:
        """How many frames to each side the flow sees."""
        shape = (self.flow_layers, self.flow_kernel_size, self.flow_dilation_rate)
        return self.n_flows * wavenet_reach(*shape)

    @property
    def decoder_reach(self) -> int:
        """How many frames to each side the decoder sees."""
        block = max(
            size // 2 * (sum(dilations) + self.block_pairs * len(dilations))
            for size, dilations in zip(self.block_kernel_sizes, self.block_dilations, strict=True)
        )
        reach = 3  # of the last convolution; then back through the stages, in their own samples
        for factor, size in reversed(self.upsamples):
            reach = math.ceil((reach + block + (size - factor) // 2) / factor)
        return reach + 3

    @property
    def upsamples(self) -> list[tuple[int, int]]:
        return list(zip(self.upsample_factors, self.upsample_kernel_sizes, strict=True))

    @model_validator(mode="after")
    def _check(self) -> Self:
        factors, sizes = self.upsample_factors, self.upsample_kernel_sizes
        if len(factors) != len(sizes) or any(k < f or (k - f) % 2 for f, k in self.upsamples):
            raise ValueError(
                f"model.upsample_kernel_sizes {list(sizes)} must each exceed their factor in "
                f"{list(factors)} by an even number"
            )
        if not 0 < len(self.block_kernel_sizes) == len(self.block_dilations):
            raise ValueError("model.block_dilations needs one list for each of block_kernel_sizes")
        if self.decoder_channels < 2 ** len(factors):
            raise ValueError(f"model.decoder_channels is halved {len(factors)} times; use more")
        check_heads(self.channels, self.encoder_heads)
        return self


class ScaffoldConfig(Settings):
    posterior_layers: PositiveInt = 16
    posterior_kernel_size: Odd = 5
    posterior_dilation_rate: PositiveInt = 1
    posterior_input: Literal["linear", "log"] = "linear"  # magnitudes; logs are learnt sooner
    discriminator_channels: int = Field(default=1024, ge=16, multiple_of=16)
    discriminator_periods: tuple[PositiveInt, ...] = (2, 3, 5, 7, 11)


class VITSTrainingConfig(TrainingConfig):
    max_grad_norm: NonNegativeFloat = 0.0
    lr_half_life: NonNegativeInt = 1_100_000
    max_iteration: PositiveInt = 800_000
    encoder_dropout: Dropout = 0.1
    duration_dropout: Dropout = 0.5
    mel_weight: NonNegativeFloat = 45.0
    # If --init lacks the posterior encoder or the discriminators, they catch up in two stages:
    # the encoder learns from the voice's own speech, then both learn from the corpus.
    imitation_steps: NonNegativeInt = 2000
    frozen_steps: NonNegativeInt = 1000
    # A young encoder's alignments would teach the voice to mumble. So the decoder joins in first,
    # then the flow, and the text encoder and durations last, all but the decoder at a lower rate.
    decoder_steps: NonNegativeInt = 4000
    flow_steps: NonNegativeInt = 20_000
    prior_lr_factor: float = Field(default=0.1, gt=0)
    thaw_steps: NonNegativeInt = 200  # over which the learning rate rises after each stage
    imitation_lr_factor: float = Field(default=5.0, gt=0)


class VITSConfig(VoiceConfig):
    data: VoiceDataConfig = VoiceDataConfig()
    model: NetworkConfig = NetworkConfig()
    scaffold: ScaffoldConfig = ScaffoldConfig()
    training: VITSTrainingConfig = VITSTrainingConfig()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.data.check_upsampling(self.model.upsample_factors)
        return self
