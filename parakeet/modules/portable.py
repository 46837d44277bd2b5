"""Operations for layers that get compiled.

paddle2onnx 2.1 misreads the slope of Paddle 3.3's `leaky_relu` and the value of its `pad`, and
says nothing.
"""

import paddle
from paddle import Tensor


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return paddle.maximum(x, x * slope)


def pad_zeros(x: Tensor, width: int) -> Tensor:
    """On both sides of the last axis."""
    zeros = paddle.zeros_like(x[..., :1]).tile([1] * (x.ndim - 1) + [width])
    return paddle.concat([zeros, x, zeros], axis=-1)
