"""Activations that survive compiling."""

import paddle
from paddle import Tensor


def leaky_relu(x: Tensor, slope: float) -> Tensor:
    """paddle2onnx 2.1 misreads the slope of Paddle 3.3's own `leaky_relu`, and says nothing."""
    return paddle.maximum(x, x * slope)
