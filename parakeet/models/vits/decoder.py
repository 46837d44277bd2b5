"""The HiFi-GAN generator (Kong, Kim and Bae, 2020), from latent frames to audio."""

import functools
import math
import operator

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.models.vits.config import NetworkConfig
from parakeet.modules.conv import Conv, NormedConv, convolve
from parakeet.modules.portable import leaky_relu, pad_zeros
from parakeet.modules.weight_norm import NormedKernel

SLOPE = 0.1


class ResidualBlock(nn.Layer):
    def __init__(self, channels: int, size: int, dilations: tuple[int, ...], pairs: bool) -> None:
        super().__init__()
        self.dilated = nn.LayerList([NormedConv(channels, channels, size, d) for d in dilations])
        self.plain = nn.LayerList(
            [NormedConv(channels, channels, size) for _ in dilations if pairs]
        )

    def forward(self, x: Tensor, activated: Tensor) -> Tensor:
        """`activated` is x after the activation, which a stage's blocks have in common."""
        for index, dilated in enumerate(self.dilated):
            y = dilated(leaky_relu(x, SLOPE) if index else activated)
            x = (self.plain[index](leaky_relu(y, SLOPE)) if len(self.plain) else y) + x
        return x


class Upsample(NormedKernel):
    """A transposed convolution, as one matrix product that gives `factor` samples a step.

    The arithmetic is the same, and its kernels are several times as fast.
    """

    def __init__(self, inputs: int, outputs: int, size: int, factor: int) -> None:
        super().__init__([inputs, outputs, size], transposed=True)
        self.factor = factor

    def forward(self, x: Tensor, scale: float) -> Tensor:
        """x * scale: [batch, inputs, 1, time] -> [batch, outputs, 1, time * factor]"""
        inputs, outputs, size = self.weight_v.shape
        weight, taps = self.weight * scale, math.ceil(size / self.factor)
        if spare := taps * self.factor - size:
            weight = paddle.concat([weight, paddle.zeros([inputs, outputs, spare])], axis=2)
        phases = weight.reshape([inputs, outputs, taps, self.factor]).transpose([2, 0, 3, 1])
        kernel = phases.flip(0).reshape([taps * inputs, -1])
        steps = x.transpose([0, 3, 1, 2]).flatten(2)  # [batch, time, inputs]
        seen = [pad_zeros(steps, 1, taps - 1 - tap, tap) for tap in range(taps)]
        y = F.linear(paddle.concat(seen, axis=2), kernel, self.bias.tile([self.factor]))
        y = y.reshape([0, 1, -1, outputs])
        if overhang := (size - self.factor) // 2:
            y = y[:, :, overhang : -(overhang + spare)]
        return y.transpose([0, 3, 1, 2])


class Decoder(nn.Layer):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        channels = config.decoder_channels
        self.pre = Conv(config.latent_channels, channels, 7)
        if config.speaker_channels:
            self.speaker_proj = Conv(config.speaker_channels, channels)
        self.upsamples, self.blocks = nn.LayerList(), nn.LayerList()
        for factor, size in config.upsamples:
            self.upsamples.append(Upsample(channels, channels // 2, size, factor))
            channels //= 2
            for shape in zip(config.block_kernel_sizes, config.block_dilations, strict=True):
                self.blocks.append(ResidualBlock(channels, *shape, config.block_pairs))
        self.post = Conv(channels, 1, 7, bias=False)

    def forward(self, z: Tensor, speaker: Tensor | None = None) -> Tensor:
        """[batch, latent_channels, frames] -> [batch, frames * hop]"""
        x = self.pre(z) if speaker is None else self.pre(z) + self.speaker_proj(speaker)
        x, count = x.unsqueeze(2), len(self.blocks) // len(self.upsamples)
        scale = 1.0  # a stage's blocks are averaged; the next kernel takes the division over
        for stage, upsample in enumerate(self.upsamples):
            x = upsample(leaky_relu(x, SLOPE), scale)
            activated = leaky_relu(x, SLOPE)
            outputs = [self.blocks[stage * count + i](x, activated) for i in range(count)]
            x, scale = functools.reduce(operator.add, outputs), 1 / count
        audio = convolve(leaky_relu(x, 0.01), self.post.weight * scale, None)
        return F.tanh(audio.astype("float32")).flatten(1)
