"""WaveGrad's denoiser (figures 3 to 6). Features are [batch, channels, 1, time]."""

import math

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Assign

from parakeet.models.wavegrad.config import DOWN_DILATIONS, WaveGradConfig
from parakeet.models.wavegrad.schedule import Step
from parakeet.modules.conv import Conv, convolve, shifted
from parakeet.modules.portable import leaky_relu, spread

SLOPE = 0.2
LEVEL_SCALE = 5000


class DBlock(nn.Layer):
    def __init__(self, inputs: int, channels: int, factor: int) -> None:
        super().__init__()
        self.factor, self.shortcut = factor, Conv(inputs, channels)
        self.convs = nn.LayerList(
            Conv(channels if i else inputs, channels, 3, d) for i, d in enumerate(DOWN_DILATIONS)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = hidden = F.max_pool2d(x, 1, (1, self.factor))  # keeps every factor-th step
        for conv in self.convs:
            hidden = conv(leaky_relu(hidden, SLOPE))
        return hidden + self.shortcut(x)


class FiLM(nn.Layer):
    """From the noisy audio's features and its noise level, a UBlock's shift and scale."""

    def __init__(self, inputs: int, channels: int, rate: int, encoding: str) -> None:
        super().__init__()
        self.pre, self.post = Conv(inputs, inputs, 3), Conv(inputs, 2 * channels, 3)
        Assign(np.repeat(np.array([0, 1], np.float32), channels))(self.post.bias)
        self.rate, self.encoding = rate, encoding  # steps in a frame
        # Sines and cosines in turn, as sines with a phase.
        self.frequencies = 10_000 ** -(np.arange(inputs) // 2 * 2 / inputs)
        self.phases = np.arange(inputs) % 2 * np.pi / 2

    def forward(self, x: Tensor, level: Tensor, frames: Tensor) -> list[Tensor]:
        level = level.reshape([-1, 1, 1, 1])
        if self.encoding == "coqui":
            encoded = level + self._time(frames) / LEVEL_SCALE
        else:
            frequencies, phases = (
                _constant(x[:, None, None]) for x in (self.frequencies, self.phases)
            )
            encoded = (level * (LEVEL_SCALE * frequencies) + phases).sin()
        return self.post.halves(leaky_relu(self.pre(x), SLOPE) + spread(encoded, x))

    def _time(self, frames: Tensor) -> Tensor:
        """Sinusoids of each step's number. The sum of two angles needs sines only once a frame."""
        starts = frames.reshape([0, -1, 1, 1]) * _constant(self.rate * self.frequencies)
        within = np.arange(self.rate)[:, None] * self.frequencies + self.phases
        table = starts.sin() * _constant(np.cos(within)) + starts.cos() * _constant(np.sin(within))
        return _features(table, len(self.phases))


class UBlock(nn.Layer):
    def __init__(self, inputs: int, channels: int, factor: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.factor, self.channels = factor, channels
        self.shortcut = Conv(inputs, channels)
        self.convs = nn.LayerList(
            Conv(channels if i else inputs, channels, 3, d) for i, d in enumerate(dilations)
        )

    def forward(
        self, x: Tensor, shift: Tensor, scale: Tensor, then: Tensor | None = None
    ) -> Tensor:
        """`then` is a matrix that takes the result to few channels. It joins the last kernel."""

        def modulated(x: Tensor) -> Tensor:
            return leaky_relu(x * scale + shift, SLOPE)

        steps = x.transpose([0, 3, 1, 2]).flatten(2)  # [batch, time, channels]
        shortcut = self._interleave([self.shortcut.by_step(steps)] * self.factor)
        x = self._upsample_and_convolve(leaky_relu(steps, SLOPE))
        x = self.convs[1](modulated(x)) + shortcut
        hidden, last = modulated(self.convs[2](modulated(x))), self.convs[3]
        if then is None:
            return last(hidden) + x
        kernel = (then @ last.weight.flatten(1)).reshape([-1, self.channels, 3])
        narrow = convolve(hidden, kernel, (then * last.bias).sum(axis=1), last.dilation)
        return narrow + convolve(x, then.unsqueeze(2), None)

    def _upsample_and_convolve(self, steps: Tensor) -> Tensor:
        """Upsampling only repeats steps, so each tap's product is made once, before it."""
        conv, factor = self.convs[0], self.factor
        before, middle, after = (
            steps @ conv.weight[:, :, tap].transpose([1, 0]) for tap in range(3)
        )
        middle = middle + spread(conv.bias, middle)
        offsets = [
            ((i - conv.dilation) // factor, (i + conv.dilation) // factor) for i in range(factor)
        ]
        sums = {
            (a, b): shifted(before, a) + middle + shifted(after, b)
            for a, b in dict.fromkeys(offsets)
        }
        return self._interleave([sums[pair] for pair in offsets])

    def _interleave(self, phases: list[Tensor]) -> Tensor:
        return _features(paddle.concat(phases, axis=2), self.channels)


class WaveGrad(nn.Layer):
    def __init__(self, config: WaveGradConfig | None = None) -> None:
        super().__init__()
        config = config or WaveGradConfig()
        model = config.model
        up, down, factors = model.up_channels, model.down_channels, model.upsample_factors
        self.deviation, self.mel_standard = model.audio_deviation, config.data.standard
        self.audio_conv = Conv(1, down[0], 5)
        self.dblocks = nn.LayerList(map(DBlock, down, down[1:], factors[::-1]))
        rates = [math.prod(factors[: len(factors) - i]) for i in range(len(factors))]
        self.films = nn.LayerList(
            FiLM(*shape, model.level_encoding) for shape in zip(down, up[::-1], rates, strict=True)
        )
        self.mel_conv = Conv(config.data.n_mels, model.mel_channels, 3)
        self.ublocks = nn.LayerList(
            map(UBlock, (model.mel_channels, *up), up, factors, model.up_dilations)
        )
        self.output = Conv(up[-1], 1, 3)

    def forward(
        self, noisy: Tensor, mel: Tensor, level: Tensor, frames: Tensor | None = None
    ) -> Tensor:
        """Predicts the noise in `noisy` = level * audio + sqrt(1 - level^2) * noise.

        noisy and the result: [batch, samples]; mel: [batch, n_mels, frames]; level: [batch].
        frames, [1, frames], numbers them in the whole clip; only Coqui's encoding depends on it.
        """
        if frames is None:
            frames = paddle.ones_like(mel[:1, 0]).cumsum(axis=1) - 1
        if not self.deviation:
            return self._layers(noisy, mel, level, frames)
        signal, noise = (
            (level * self.deviation).unsqueeze(1),
            ((1 - level) * (1 + level)).sqrt().unsqueeze(1),
        )
        total = (signal * signal + noise * noise).sqrt()
        mean, deviation = map(_constant, self.mel_standard)
        scaled = noisy / total
        return (
            noise * scaled - signal * self._layers(scaled, (mel - mean) / deviation, level, frames)
        ) / total

    def refine(self, noisy: Tensor, line: Tensor, draw: Tensor, mel: Tensor) -> Tensor:
        """One step of the sampler for one clip. `line` holds the numbers of a `Step`."""
        level, *rest = line.split(4)
        return Step(level, *rest).apply(noisy, self(noisy, mel, level), draw)

    def _layers(self, noisy: Tensor, mel: Tensor, level: Tensor, frames: Tensor) -> Tensor:
        x, modulations = noisy.unsqueeze([1, 2]), []
        for down, film in zip([self.audio_conv, *self.dblocks], self.films, strict=True):
            x = down(x)
            modulations.append(film(x, level, frames))
        x = self.mel_conv(mel.unsqueeze(2))
        *others, last = self.ublocks
        for up in others:
            x = up(x, *modulations.pop())
        # The output convolution, as a product for each of its taps, and then their shifted sum.
        taps = last(x, *modulations.pop(), self.output.weight[0].transpose([1, 0]))
        output = convolve(taps, _constant(np.eye(3)[None]), self.output.bias)
        return output.astype("float32").flatten(1)


def _constant(values: np.ndarray) -> Tensor:
    return paddle.assign(np.ascontiguousarray(values, np.float32))


def _features(steps: Tensor, channels: int) -> Tensor:
    return steps.reshape([0, 1, -1, channels]).transpose([0, 3, 1, 2])
