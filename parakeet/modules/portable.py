"""Operations for layers that get compiled.

paddle2onnx 2.1 misreads the slope of Paddle 3.3's `leaky_relu` and the value of its `pad`, and
says nothing.
"""

import paddle
from paddle import Tensor


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return paddle.maximum(x, x * slope)


def pad_zeros(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    zero = paddle.zeros_like(paddle.slice(x, [axis], [0], [1]))
    sides = [
        [zero.tile([n if i == axis else 1 for i in range(x.ndim)])] if n else []
        for n in (before, after)
    ]
    return paddle.concat([*sides[0], x, *sides[1]], axis)
