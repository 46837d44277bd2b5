"""Operations that are right when compiled, and quick when not.

paddle2onnx 2.1 misreads the slope of Paddle 3.3's `leaky_relu` and the value of its `pad`, and
says nothing.
"""

import math

import paddle
from paddle import Tensor
from paddle.nn import functional as F


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return F.leaky_relu(x, slope) if paddle.in_dynamic_mode() else paddle.maximum(x, x * slope)


def spread(small: Tensor, like: Tensor) -> Tensor:
    """`small`, ready to broadcast against `like`.

    Paddle's CPU kernels broadcast an element at a time, eight times slower than this copy.
    """
    if not (paddle.in_dynamic_mode() and like.place.is_cpu_place()):
        return small
    if small.stop_gradient or small.shape[2:] != [1, 1]:
        return small.expand(like.shape)
    # As a product, the gradient is one too, where that of `expand` is a slow sum.
    column = small.flatten(1).expand(like.shape[:2]).reshape([-1, 1])
    return (column @ paddle.ones([1, math.prod(like.shape[2:])], small.dtype)).reshape(like.shape)


def in_parts(*weights: Tensor) -> list[tuple[Tensor, ...]]:
    """The weights of a layer whose output will be `halved`, in the parts to apply one by one.

    A compiled graph would copy the output to split it. Paddle's kernels prefer one wide product.
    """
    if paddle.in_dynamic_mode():
        return [weights]
    return list(zip(*(weight.chunk(2) for weight in weights), strict=True))


def halved(parts: list[Tensor]) -> list[Tensor]:
    """The two halves of the channels, from the outputs for weights `in_parts`."""
    return parts[0].chunk(2, axis=1) if len(parts) == 1 else parts


def biased(y: Tensor, bias: Tensor) -> Tensor:
    """y: [batch, channels, rows, columns]"""
    return y + spread(bias.astype(y.dtype).reshape([1, -1, 1, 1]), y)


def length(x: Tensor, axis: int) -> int | Tensor:
    """While tracing, the length of a time axis is known only as a tensor."""
    return x.shape[axis] if x.shape[axis] >= 0 else paddle.shape(x)[axis]


def pad_zeros(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    zero = paddle.zeros_like(paddle.slice(x, [axis], [0], [1]))
    sides = [
        [zero.tile([n if i == axis else 1 for i in range(x.ndim)])] if n else []
        for n in (before, after)
    ]
    return paddle.concat([*sides[0], x, *sides[1]], axis)
