"""Weight normalisation (Salimans and Kingma, 2016)."""

import math
from collections.abc import Sequence

import paddle
from paddle import Tensor, nn
from paddle.nn.initializer import Assign, Uniform


class NormedKernel(nn.Layer):
    """A convolution's weight, kept as a direction and a length, and its bias.

    `paddle.nn.utils.weight_norm` refreshes the weight in a hook, so it is stale after loading
    and unknown to code that combines kernels. Here it is computed whenever it is read.
    """

    def __init__(
        self, shape: Sequence[int], start: Tensor | None = None, transposed: bool = False
    ) -> None:
        super().__init__()
        bound = math.prod(shape[1:]) ** -0.5
        uniform = Uniform(-bound, bound)
        self.weight_v = self.create_parameter(
            list(shape), default_initializer=uniform if start is None else Assign(start)
        )
        self.weight_g = self.create_parameter(
            [shape[0]], default_initializer=Assign(self._lengths().detach())
        )
        outputs = shape[1] if transposed else shape[0]
        self.bias = self.create_parameter([outputs], default_initializer=uniform)

    def _lengths(self) -> Tensor:
        return paddle.sum((self.weight_v * self.weight_v).flatten(1), axis=1).sqrt()

    @property
    def weight(self) -> Tensor:
        scale = self.weight_g / self._lengths()
        return self.weight_v * scale.reshape([-1] + [1] * (self.weight_v.ndim - 1))
