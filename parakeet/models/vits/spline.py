"""Monotonic rational-quadratic splines (Durkan, Bekasov, Murray and Papamakarios, 2019)."""

import paddle
from paddle import Tensor
from paddle.nn import functional as F

BINS = 10
BOUND = 5.0  # outside [-BOUND, BOUND] the spline is the identity
SMALLEST = 1e-3  # of a bin's share of the range, and of a slope


class Spline:
    """One spline for each element. widths, heights: [..., BINS]; slopes: [..., BINS - 1]"""

    def __init__(self, widths: Tensor, heights: Tensor, slopes: Tensor) -> None:
        one = paddle.ones_like(slopes[..., :1])
        self.xs, self.ys = _knots(widths, one), _knots(heights, one)
        # With `relu` for the first term, slopes that start at zero would get no gradient.
        softplus = (slopes + slopes.abs()) / 2 + (1 + (-slopes.abs()).exp()).log()
        self.slopes = paddle.concat([one, SMALLEST + softplus, one], axis=-1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Returns y and the logarithm of dy/dx: equations 4 and 5."""
        inside = x.clip(-BOUND, BOUND)
        (x0, x1), (y0, y1), (d0, d1) = self._bin(inside, self.xs)
        slope, t = (y1 - y0) / (x1 - x0), (inside - x0) / (x1 - x0)
        denominator = slope + (d0 + d1 - 2 * slope) * t * (1 - t)
        y = y0 + (y1 - y0) * (slope * t * t + d0 * t * (1 - t)) / denominator
        numerator = slope * slope * (d1 * t * t + 2 * slope * t * (1 - t) + d0 * (1 - t) * (1 - t))
        # At the bounds y = x and the slope is 1, so the tails need no case of their own.
        return y + (x - inside), numerator.log() - 2 * denominator.log()

    def inverse(self, y: Tensor) -> Tensor:
        """Equations 6 to 8."""
        inside = y.clip(-BOUND, BOUND)
        (x0, x1), (y0, y1), (d0, d1) = self._bin(inside, self.ys)
        slope, rise = (y1 - y0) / (x1 - x0), inside - y0
        bend = rise * (d0 + d1 - 2 * slope)
        a, b, c = (y1 - y0) * (slope - d0) + bend, (y1 - y0) * d0 - bend, -slope * rise
        t = 2 * c / (-b - F.relu(b * b - 4 * a * c).sqrt())
        return x0 + t * (x1 - x0) + (y - inside)

    def _bin(self, value: Tensor, knots: Tensor) -> list[tuple[Tensor, Tensor]]:
        """x, y and the slope at both ends of the bin of `knots` that holds `value`."""
        passed = (value.unsqueeze(-1) >= knots[..., 1:-1]).astype("float32")
        one = paddle.ones_like(passed[..., :1])
        chosen = paddle.concat([one, passed], -1) - paddle.concat([passed, 0 * one], -1)
        return [
            ((chosen * ends[..., :-1]).sum(axis=-1), (chosen * ends[..., 1:]).sum(axis=-1))
            for ends in (self.xs, self.ys, self.slopes)
        ]


def _knots(sizes: Tensor, one: Tensor) -> Tensor:
    shares = SMALLEST + (1 - SMALLEST * BINS) * F.softmax(sizes)
    inner = 2 * paddle.cumsum(shares, axis=-1)[..., :-1] - 1
    return BOUND * paddle.concat([-one, inner, one], axis=-1)
