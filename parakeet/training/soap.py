"""SOAP (Vyas et al., 2024): Adam, along the principal axes of each kernel's gradients."""

import math
from collections.abc import Mapping

import numpy as np
import paddle
from paddle import Tensor

from parakeet.training.cluster import Cluster

MOMENTUM, MEMORY, EPSILON = 0.95, 0.99, 1e-8
REFRESH = 20  # updates between searches for the axes; the first ones each have a search
EARLY = (1, 5, 10)
SIDES = ("rows", "columns")  # each has its gradients' covariance, and the axes of that
LONGEST_SIDE = 1024  # finding the axes of a longer one would take more than it saves


class Soap:
    """Has the methods of a Paddle optimizer that an `Updater` calls."""

    def __init__(self, parameters: Mapping[str, Tensor], cluster: Cluster) -> None:
        self._parameters, self._cluster, self._rate = parameters, cluster, 0.0
        self._moments = {name: _fresh(weight) for name, weight in parameters.items()}
        self._count = 0

    def set_lr(self, rate: float) -> None:
        self._rate = rate

    @paddle.no_grad()
    def step(self) -> None:
        if not self._rate:
            return
        learning = [
            (weight, weight.grad.reshape([len(weight), -1]), self._moments[name])
            for name, weight in self._parameters.items()
            if weight.grad is not None
        ]
        for _, gradient, moments in learning:
            for side in moments.keys() & SIDES:
                square = paddle.matmul(gradient, gradient, side == "columns", side == "rows")
                _follow(moments[side], MEMORY, square)
        if self._count + 1 in EARLY or (self._count + 1) % REFRESH == 0:
            self._find_axes([moments for *_, moments in learning])
        self._count += 1
        unbiased = (1 - MEMORY**self._count) ** 0.5 / (1 - MOMENTUM**self._count)
        for weight, gradient, moments in learning:
            mean = _turned(_follow(moments["mean"], MOMENTUM, gradient), moments)
            variance = _follow(moments["variance"], MEMORY, _turned(gradient, moments).square())
            change = _turned(mean / (variance.sqrt() + EPSILON), moments, back=True)
            weight.subtract_(change.reshape(weight.shape) * (self._rate * unbiased))

    def _find_axes(self, kernels: list[dict[str, Tensor]]) -> None:
        """The leader does it for all, since rounding decides the weakest axes."""
        places = [(moments, side) for moments in kernels for side in SIDES if side in moments]
        found = (np.linalg.eigh(moments[side].numpy()).eigenvectors for moments, side in places)
        shared = self._cluster.share(
            b"".join(x.tobytes() for x in found) if self._cluster.leads else b""
        )
        numbers = np.frombuffer(shared, np.float32)
        for moments, side in places:
            axes, numbers = np.split(numbers, [len(moments[side]) ** 2])
            moments[f"{side}_axes"] = paddle.to_tensor(axes.reshape(moments[side].shape).copy())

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
    for side, size in zip(SIDES, shape, strict=True):
        if min(shape) > 1 and size <= LONGEST_SIDE:
            moments |= {side: paddle.zeros([size, size]), f"{side}_axes": paddle.eye(size)}
    return moments


def _follow(average: Tensor, decay: float, latest: Tensor) -> Tensor:
    return average.scale_(decay).add_(latest * (1 - decay))


def _turned(matrix: Tensor, moments: dict[str, Tensor], back: bool = False) -> Tensor:
    if "rows" in moments:
        matrix = paddle.matmul(moments["rows_axes"], matrix, transpose_x=not back)
    if "columns" in moments:
        matrix = paddle.matmul(matrix, moments["columns_axes"], transpose_y=back)
    return matrix
