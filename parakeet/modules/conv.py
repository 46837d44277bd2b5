"""Convolutions and normalisation over [batch, channels, time]."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Constant, Uniform

from parakeet.modules.portable import biased, halved, in_parts, pad_zeros
from parakeet.modules.weight_norm import NormedKernel


def shifted(x: Tensor, offset: int) -> Tensor:
    """x[:, t + offset] for each t of [batch, time, channels], and zero past the ends."""
    if offset > 0:
        return pad_zeros(x, 1, 0, offset)[:, offset:]
    return pad_zeros(x, 1, -offset, 0)[:, :offset] if offset else x


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    dilation: int = 1,
    stride: int = 1,
    groups: int = 1,
) -> Tensor:
    """Keeps the length, unless it has a stride. x may also be [batch, channels, 1, time].

    Paddle convolves in two dimensions either way. A long stack should add the axis once itself,
    because a compiled graph copies its data at every change of shape.
    """
    if x.ndim == 3:
        return convolve(x.unsqueeze(2), weight, bias, dilation, stride, groups).squeeze(2)
    span = (weight.shape[2] - 1) * dilation
    padding = [0, 0, span // 2, span - span // 2]
    y = F.conv2d(x, weight.unsqueeze(2), None, (1, stride), padding, (1, dilation), groups)
    return y if bias is None else biased(y, bias)


def halves(x: Tensor, weight: Tensor, bias: Tensor, *geometry: int) -> list[Tensor]:
    return halved([convolve(x, *part, *geometry) for part in in_parts(weight, bias)])


class Conv(nn.Layer):
    """With `zero`, its output starts as zero."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 1,
        dilation: int = 1,
        zero: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.dilation = dilation
        bound = (inputs * size) ** -0.5
        start = Constant(0.0) if zero else Uniform(-bound, bound)
        self.weight = self.create_parameter([outputs, inputs, size], default_initializer=start)
        self.bias: Tensor = (
            self.create_parameter([outputs], default_initializer=start) if bias else None
        )

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias, self.dilation)

    def by_step(self, x: Tensor) -> Tensor:
        """The same over [batch, time, channels], which attention and layer norms prefer."""
        outputs, _, size = self.weight.shape
        offsets = [self.dilation * tap for tap in range(-((size - 1) // 2), size // 2 + 1)]
        seen = paddle.concat([shifted(x, offset) for offset in offsets], axis=2) if size > 1 else x
        return F.linear(seen, self.weight.transpose([2, 1, 0]).reshape([-1, outputs]), self.bias)

    def halves(self, x: Tensor) -> list[Tensor]:
        return halves(x, self.weight, self.bias, self.dilation)


class NormedConv(NormedKernel):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 1,
        dilation: int = 1,
        stride: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__([outputs, inputs // groups, size])
        self.geometry = (dilation, stride, groups)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias, *self.geometry)

    def halves(self, x: Tensor) -> list[Tensor]:
        return halves(x, self.weight, self.bias, *self.geometry)


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation of each time step's channels."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.transpose([0, 2, 1])).transpose([0, 2, 1])
