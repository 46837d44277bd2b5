"""SOAP (Vyas et al., 2024): Adam, along the principal axes of each kernel's gradients."""

import math
from collections.abc import Mapping

import numpy as np
import paddle
from paddle import Tensor

MOMENTUM, MEMORY, EPSILON = 0.95, 0.99, 1e-8
REFRESH = 20  # updates between searches for the axes; the first ones each have a search
EARLY = (1, 5, 10)
LONGEST_SIDE = 1024  # finding the axes of a longer one would take more than it saves


class Soap:
    """Has the methods of a Paddle optimizer that an `Updater` calls."""

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        self._parameters, self._rate = parameters, 0.0
        self._moments = {name: _fresh(weight) for name, weight in parameters.items()}
        self._count = 0

    def set_lr(self, rate: float) -> None:
        self._rate = rate

    @paddle.no_grad()
    def step(self) -> None:
        if not self._rate:
            return
        self._count += 1
        unbiased = (1 - MEMORY**self._count) ** 0.5 / (1 - MOMENTUM**self._count)
        for name, weight in self._parameters.items():
            if weight.grad is not None:
                change = self._direction(
                    weight.grad.reshape([len(weight), -1]), self._moments[name]
                )
                weight.subtract_(change.reshape(weight.shape) * (self._rate * unbiased))

    def _direction(self, gradient: Tensor, moments: dict[str, Tensor]) -> Tensor:
        def follow(key: str, decay: float, latest: Tensor) -> Tensor:
            return moments[key].scale_(decay).add_(latest * (1 - decay))

        for side in ("rows", "columns"):
            if side in moments:
                square = paddle.matmul(gradient, gradient, side == "columns", side == "rows")
                covariance = follow(side, MEMORY, square)
                if self._count in EARLY or self._count % REFRESH == 0:
                    axes = np.linalg.eigh(covariance.numpy()).eigenvectors
                    moments[f"{side}_axes"] = paddle.to_tensor(np.ascontiguousarray(axes))
        mean = _turned(follow("mean", MOMENTUM, gradient), moments)
        variance = follow("variance", MEMORY, _turned(gradient, moments).square())
        return _turned(mean / (variance.sqrt() + EPSILON), moments, back=True)

    def clear_grad(self, set_to_zero: bool) -> None:
        for weight in self._parameters.values():
            weight.clear_gradient(set_to_zero)

    def state_dict(self) -> dict[str, Tensor]:
        state = {
            f"{name}_{key}_0": tensor
            for name, moments in self._moments.items()
            for key, tensor in moments.items()
        }
        return state | {"count_0": paddle.to_tensor([self._count], "float32")}

    def set_state_dict(self, state: dict[str, Tensor]) -> None:
        self._count = int(state["count_0"].item())
        for name, moments in self._moments.items():
            moments |= {key: state[f"{name}_{key}_0"] for key in moments}


def _fresh(weight: Tensor) -> dict[str, Tensor]:
    """A kernel counts as a matrix with a row for each output. A vector is left to plain Adam."""
    shape = [len(weight), math.prod(weight.shape[1:])]
    moments = {"mean": paddle.zeros(shape), "variance": paddle.zeros(shape)}
    for side, size in zip(("rows", "columns"), shape, strict=True):
        if min(shape) > 1 and size <= LONGEST_SIDE:
            moments |= {side: paddle.zeros([size, size]), f"{side}_axes": paddle.eye(size)}
    return moments


def _turned(matrix: Tensor, moments: dict[str, Tensor], back: bool = False) -> Tensor:
    if "rows" in moments:
        matrix = paddle.matmul(moments["rows_axes"], matrix, transpose_x=not back)
    if "columns" in moments:
        matrix = paddle.matmul(matrix, moments["columns_axes"], transpose_y=back)
    return matrix
