"""One affine flow: a WaveNet over the rows above gives each row's scale and shift."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Constant

from parakeet.models.waveflow.config import NetworkConfig
from parakeet.modules.portable import biased, halved, in_parts
from parakeet.modules.weight_norm import NormedKernel


class ResidualLayer(nn.Layer):
    """The weights of one gated layer. `out_proj` gives the residual, then the skip."""

    def __init__(self, channels: int, bands: int, kernel_size: tuple[int, int]) -> None:
        super().__init__()
        self.conv = NormedKernel([2 * channels, channels, *kernel_size])
        self.condition_proj = NormedKernel([2 * channels, bands, 1, 1])
        self.out_proj = NormedKernel([2 * channels, channels, 1, 1])


class Flow(nn.Layer):
    """z = x * exp(log_scale) + shift, where both depend on the rows above. Row 0 passes as it is.

    A row is [batch, 1, 1, columns], and its condition [batch, bands, 1, columns].
    """

    def __init__(self, config: NetworkConfig, bands: int) -> None:
        super().__init__()
        self.dilations = config.dilations
        self.input_proj = NormedKernel([config.channels, 1, 1, 1])
        self.layers = nn.LayerList(
            [ResidualLayer(config.channels, bands, config.kernel_size) for _ in self.dilations]
        )
        # Zero, so that every flow starts as the identity.
        self.output_proj = nn.Conv2D(config.channels, 2, 1, weight_attr=Constant(0.0))

    def forward(self, x: list[Tensor], condition: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Returns the rows of z, and log_scale [batch, 1, rows - 1, columns]."""
        above, below = paddle.concat(x[:-1], axis=2), paddle.concat(x[1:], axis=2)
        log_scale, shift = WaveNet(self)(above, paddle.concat(condition[1:], axis=2))
        z = below * log_scale.exp() + shift
        return [x[0], *z.split(len(x) - 1, axis=2)], log_scale

    def inverse(self, z: list[Tensor], condition: list[Tensor]) -> list[Tensor]:
        """Returns the rows of x. Each needs the one above, so they come one at a time."""
        wavenet = WaveNet(self)
        cache: list[list[Tensor]] = [[] for _ in self.layers]
        x = [z[0]]
        for row, row_condition in zip(z[1:], condition[1:], strict=True):
            log_scale, shift = wavenet(x[-1], row_condition, cache)
            x.append((row - shift) / log_scale.exp())
        return x


class WaveNet:
    """A flow's layers, with its linear maps multiplied together before they meet any audio.

    The input projection has rank two (the row, and ones for its bias), so it folds into the first
    convolution. The skip projections fold into the two-channel output. Gradients pass through
    both products, and a compiler turns them into constants.
    """

    def __init__(self, flow: Flow) -> None:
        bias = flow.input_proj.bias.reshape([-1, 1, 1, 1])
        self.input_weight = paddle.concat([flow.input_proj.weight, bias], axis=1)
        output = flow.output_proj.weight.flatten(1)
        self.output_bias = flow.output_proj.bias
        self.gates: list[Gate] = []
        self.residuals, skips = [], []
        for layer, dilation in zip(flow.layers, flow.dilations, strict=True):
            kernel = layer.conv.weight
            if not self.gates:
                kernel = kernel.transpose([0, 2, 3, 1]) @ self.input_weight.flatten(1)
                kernel = kernel.transpose([0, 3, 1, 2])
            projection = layer.condition_proj
            self.gates.append(
                Gate(kernel, projection.weight, layer.conv.bias + projection.bias, dilation)
            )
            residual, skip = layer.out_proj.weight.chunk(2)
            residual_bias, skip_bias = layer.out_proj.bias.chunk(2)
            self.residuals.append((residual, residual_bias))
            skips.append(output @ skip.flatten(1))
            self.output_bias = self.output_bias + (output * skip_bias).sum(axis=1)
        self.output_weight = paddle.concat(skips, axis=1).unsqueeze([2, 3])

    def __call__(
        self, x: Tensor, condition: Tensor, cache: list[list[Tensor]] | None = None
    ) -> list[Tensor]:
        """Returns log_scale and shift, float32 and shaped like x [batch, 1, rows, columns].

        With a `cache`, x is one row, and each layer finds its earlier inputs there.
        """
        inputs = paddle.concat([x, paddle.ones_like(x)], axis=1)
        hidden = F.conv2d(inputs, self.input_weight)
        gated = []
        for index, (gate, residual) in enumerate(zip(self.gates, self.residuals, strict=True)):
            if cache is None:
                gated.append(gate.all_rows(inputs, condition))
            else:
                cache[index] = [*cache[index], inputs][-gate.rows_above - 1 :]
                gated.append(gate.last_row(cache[index], condition))
            if gate is not self.gates[-1]:
                inputs = hidden = _project(gated[-1], *residual) + hidden
        output = F.conv2d(paddle.concat(gated, axis=1), self.output_weight).astype("float32")
        return (output + self.output_bias.reshape([1, 2, 1, 1])).chunk(2, axis=1)


class Gate:
    """tanh(filter) * sigmoid(gate) of a convolution that is causal over rows, plus a condition."""

    def __init__(
        self, kernel: Tensor, projection: Tensor, bias: Tensor, dilation: tuple[int, int]
    ) -> None:
        self.height, width = kernel.shape[2:]
        self.row_dilation, self.column_dilation = dilation
        self.rows_above = (self.height - 1) * self.row_dilation
        reach = (width - 1) * self.column_dilation
        self.sides = [(reach + 1) // 2, reach // 2]
        self.projections = in_parts(projection, bias)
        # Near the top the upper taps meet only padding; kernels[n] has the lowest n alone.
        self.kernels = {
            taps: in_parts(kernel[:, :, self.height - taps :]) for taps in range(1, self.height + 1)
        }

    def all_rows(self, rows: Tensor, condition: Tensor) -> Tensor:
        return self._apply(rows, condition, self.height, self.rows_above, self.row_dilation)

    def last_row(self, rows: list[Tensor], condition: Tensor) -> Tensor:
        seen = rows[:: -self.row_dilation][::-1]
        return self._apply(paddle.concat(seen, axis=2), condition, len(seen), top=0, step=1)

    def _apply(self, rows: Tensor, condition: Tensor, taps: int, top: int, step: int) -> Tensor:
        padding, dilation = [top, 0, *self.sides], (step, self.column_dilation)
        parts = [
            F.conv2d(rows, *kernel, padding=padding, dilation=dilation)
            + _project(condition, *projection)
            for kernel, projection in zip(self.kernels[taps], self.projections, strict=True)
        ]
        content, gate = halved(parts)
        return F.tanh(content) * F.sigmoid(gate)


def _project(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return biased(F.conv2d(x, weight), bias)
