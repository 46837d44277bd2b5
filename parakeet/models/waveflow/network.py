"""The conditioner and the stack of flows."""

import math

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.models.waveflow.config import WaveFlowConfig
from parakeet.models.waveflow.flow import Flow
from parakeet.modules.portable import leaky_relu
from parakeet.modules.weight_norm import NormedKernel


class Conditioner(nn.LayerList):
    """Upsamples a mel to one vector per sample, by transposed convolutions over it as an image."""

    def __init__(self, factors: tuple[int, ...]) -> None:
        super().__init__()
        self.factors = factors
        for factor in factors:
            # Starting as linear interpolation spares the flows a buzz at the frame rate.
            ramp = 1 - paddle.linspace(0.5 - factor, factor - 0.5, 2 * factor).abs() / factor
            start = paddle.stack([0 * ramp, ramp, 0 * ramp]).unsqueeze([0, 1])
            self.append(NormedKernel(start.shape, start))

    def forward(self, mel: Tensor) -> Tensor:
        """[batch, bands, frames] -> [batch, bands, frames * hop]"""
        image = mel.unsqueeze(1)
        for kernel, factor in zip(self, self.factors, strict=True):
            image = F.conv2d_transpose(
                image, kernel.weight, kernel.bias, stride=(1, factor), padding=(1, factor // 2)
            )
            # An odd factor leaves one sample too many.
            image = leaky_relu(image[:, :, :, :-1] if factor % 2 else image, 0.4)
        return image.squeeze(1)


class WaveFlow(nn.Layer):
    """An invertible map between audio and Gaussian noise, given the audio's mel.

    Audio is folded into `n_group` rows, sample t going to row t mod `n_group`. Each flow is
    autoregressive over the rows and parallel along them.
    """

    def __init__(self, config: WaveFlowConfig | None = None) -> None:
        super().__init__()
        config = config or WaveFlowConfig()
        model = config.model
        self.n_group = model.n_group
        self.audio_gain = model.audio_gain
        self.conditioner = Conditioner(model.upsample_factors)
        self.flows = nn.LayerList([Flow(model, config.data.n_mels) for _ in range(model.n_flows)])

        # The rows are permuted after each flow: reversed in the first half of the stack, then
        # reversed in halves (section 3.4). orders[i] lists the rows as flow i meets them.
        self.orders = [list(range(model.n_group))]
        half = model.n_group // 2
        for index in range(model.n_flows):
            flipped = self.orders[-1][::-1]
            in_halves = flipped[half:] + flipped[:half]
            self.orders.append(flipped if index < model.n_flows // 2 else in_halves)

    def forward(self, audio: Tensor, mel: Tensor) -> tuple[Tensor, Tensor]:
        """Audio to noise, all rows at once.

        audio: [batch, samples]; mel: [batch, bands, frames]. Samples past the last whole column
        are dropped. Returns z [batch, samples] and the log-determinant [batch].
        """
        samples = audio.shape[1] // self.n_group * self.n_group
        rows = self._fold(audio[:, :samples].unsqueeze(1) * self.audio_gain)
        condition = self._fold(self.conditioner(mel)[:, :, :samples])
        log_det = paddle.full([audio.shape[0]], samples * math.log(self.audio_gain))
        for flow, order in zip(self.flows, self.orders, strict=False):
            moved, log_scale = flow([rows[i] for i in order], [condition[i] for i in order])
            rows = dict(zip(order, moved, strict=True))
            log_det = log_det + log_scale.sum(axis=[1, 2, 3])
        return self._unfold(rows, self.orders[-1]), log_det

    def inverse(self, z: Tensor, mel: Tensor) -> Tensor:
        """Noise to audio, row by row. z: [batch, frames * hop]; mel: [batch, bands, frames]."""
        rows = dict(zip(self.orders[-1], self._fold(z.unsqueeze(1)).values(), strict=True))
        condition = self._fold(self.conditioner(mel))
        for flow, order in reversed(list(zip(self.flows, self.orders, strict=False))):
            moved = flow.inverse([rows[i] for i in order], [condition[i] for i in order])
            rows = dict(zip(order, moved, strict=True))
        return self._unfold(rows, self.orders[0]) * (1 / self.audio_gain)

    def _fold(self, signal: Tensor) -> dict[int, Tensor]:
        """[batch, channels, samples] -> for each row, [batch, channels, 1, columns]"""
        grid = signal.reshape([0, 0, -1, self.n_group]).transpose([0, 1, 3, 2])
        return dict(enumerate(grid.split(self.n_group, axis=2)))

    def _unfold(self, rows: dict[int, Tensor], order: list[int]) -> Tensor:
        grid = paddle.concat([rows[i] for i in order], axis=2)
        return grid.transpose([0, 1, 3, 2]).reshape([0, -1])
