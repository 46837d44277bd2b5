"""The stochastic duration predictor (section 2.2.2): a flow from noise to log-durations.

Durations are whole numbers and scalars, which a flow cannot model. So training subtracts a
fraction from each and pairs it with a second variable, both drawn from a learnt posterior.
"""

import math

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.models.vits.spline import BINS, Spline
from parakeet.modules.conv import Conv, shifted

SPLINES = 4


class SeparableLayer(nn.Layer):
    def __init__(self, channels: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation = dilation
        self.depthwise = Conv(1, channels, 3)
        self.depthwise_norm = nn.LayerNorm(channels)
        self.pointwise = Conv(channels, channels)
        self.pointwise_norm = nn.LayerNorm(channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """x: [batch, tokens, channels]; mask: [batch, tokens, 1]"""
        # Three shifted products, because Paddle's CPU kernel takes the channels one at a time.
        kept, y = x * mask, self.depthwise.bias
        for tap, weight in enumerate(self.depthwise.weight.transpose([1, 2, 0]).chunk(3, axis=1)):
            y = weight * shifted(kept, (tap - 1) * self.dilation) + y
        y = F.gelu(self.depthwise_norm(y))
        return x + self.dropout(F.gelu(self.pointwise_norm(self.pointwise.by_step(y))))


class SeparableNet(nn.Layer):
    """Three dilated, depth-separable convolutions between two projections."""

    def __init__(
        self, inputs: int, channels: int, outputs: int, dropout: float, zero: bool
    ) -> None:
        super().__init__()
        self.pre = Conv(inputs, channels)
        self.layers = nn.LayerList([SeparableLayer(channels, 3**i, dropout) for i in range(3)])
        self.proj = Conv(channels, outputs, zero=zero)

    def forward(self, x: Tensor, mask: Tensor, condition: Tensor | None = None) -> Tensor:
        """x and the result are [batch, channels, tokens]."""
        x = self.pre(x) if condition is None else self.pre(x) + condition
        x, kept = x.transpose([0, 2, 1]), mask.transpose([0, 2, 1])
        for layer in self.layers:
            x = layer(x, kept)
        return self.proj(x.transpose([0, 2, 1])).astype("float32") * mask


class SplineCoupling(SeparableNet):
    """Bends the second of two variables by a spline that the first shapes, then swaps them."""

    def __init__(self, channels: int) -> None:
        super().__init__(1, channels, 3 * BINS - 1, dropout=0.0, zero=True)
        self.scale = channels**-0.5

    def spline(self, first: Tensor, mask: Tensor, context: Tensor) -> Spline:
        shape = self(first, mask, context).transpose([0, 2, 1]).unsqueeze(1)
        widths, heights, slopes = shape.split([BINS, BINS, BINS - 1], axis=3)
        return Spline(widths * self.scale, heights * self.scale, slopes)


class Affine(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.shift = self.create_parameter([2, 1], is_bias=True)
        self.log_scale = self.create_parameter([2, 1], is_bias=True)


def transform(
    z: Tensor, mask: Tensor, context: Tensor, affine: Affine, couplings: list[SplineCoupling]
) -> tuple[Tensor, Tensor]:
    """Returns the transformed z [batch, 2, tokens], and the log-determinant [batch, 1, tokens]."""
    first, second = (affine.shift + affine.log_scale.exp() * z).chunk(2, axis=1)
    log_det = affine.log_scale.sum()
    for coupling in couplings:
        second, log_slope = coupling.spline(first, mask, context).forward(second)
        first, second, log_det = second, first, log_det + log_slope
    return paddle.concat([first, second], axis=1), log_det


class StochasticDurationPredictor(nn.Layer):
    """The first of the flow's couplings moves only the spare variable, so only training has it."""

    def __init__(self, inputs: int, channels: int, dropout: float, speaker_channels: int) -> None:
        super().__init__()
        self.text = SeparableNet(inputs, channels, channels, dropout, zero=False)
        self.affine = Affine()
        self.couplings = nn.LayerList([SplineCoupling(channels) for _ in range(SPLINES - 1)])
        if speaker_channels:
            self.speaker_proj = Conv(speaker_channels, channels)

    def context(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        return self.text(x, mask, None if speaker is None else self.speaker_proj(speaker))

    def forward(self, x: Tensor, mask: Tensor, speaker: Tensor | None, noise: Tensor) -> Tensor:
        """x: [batch, inputs, tokens]; noise: [batch, 2, tokens] -> [batch, 1, tokens]"""
        context = self.context(x, mask, speaker)
        first, second = noise.chunk(2, axis=1)
        for coupling in reversed(list(self.couplings)):
            first, second = second, coupling.spline(second, mask, context).inverse(first)
        return (second - self.affine.shift[0]) / self.affine.log_scale[0].exp() * mask


class DurationPosterior(nn.Layer):
    """The predictor's training half."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.first_coupling = SplineCoupling(channels)
        self.durations = SeparableNet(1, channels, channels, dropout, zero=False)
        self.affine = Affine()
        self.couplings = nn.LayerList([SplineCoupling(channels) for _ in range(SPLINES)])

    def forward(
        self,
        predictor: StochasticDurationPredictor,
        context: Tensor,
        durations: Tensor,
        mask: Tensor,
    ) -> Tensor:
        """Minus the bound of equation 7, for each token. durations: [batch, 1, tokens]"""
        noise = paddle.randn([mask.shape[0], 2, mask.shape[2]])
        seen = context + self.durations(durations, mask)
        drawn, log_det = transform(noise, mask, seen, self.affine, list(self.couplings))
        logit, spare = drawn.chunk(2, axis=1)
        log_q = _log_normal(noise) - log_det - F.log_sigmoid(logit) - F.log_sigmoid(-logit)

        log_durations = (durations - F.sigmoid(logit)).clip(min=1e-5).log() * mask
        couplings = [self.first_coupling, *predictor.couplings]
        pair = paddle.concat([log_durations, spare], axis=1)
        z, log_det = transform(pair, mask, context, predictor.affine, couplings)
        log_p = _log_normal(z) + log_det - log_durations
        return (log_q - log_p) * mask


def _log_normal(z: Tensor) -> Tensor:
    return -0.5 * (math.log(2 * math.pi) + z * z).sum(axis=1, keepdim=True)
