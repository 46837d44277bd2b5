"""One update of the weights: precision, gradient exchange, clipping, schedule and averaging."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import paddle
from paddle import Tensor, nn

from parakeet.audio.signal import Array
from parakeet.models.config import TrainingConfig, VocoderTrainingConfig
from parakeet.training.cluster import Cluster
from parakeet.training.soap import Soap
from parakeet.training.tasks import Task

FIRST_LOSS_SCALE = 2.0**14
LOSS_SCALE_PATIENCE = 2000  # the scale doubles at multiples of this step


Losses = Callable[[], dict[str, Tensor]]


@dataclass(frozen=True)
class Outcome:
    losses: dict[str, float]
    gradient_norm: float
    learning_rate: float
    applied: bool
    diverged: bool  # not finite, and not because of the loss scale
    stop: bool  # some process was asked to stop


def learning_rate(config: TrainingConfig, step: int) -> float:
    """Does not depend on `max_iteration`, so an extended run equals one planned that long."""
    warmup = min(1, step / config.warmup_steps) if config.warmup_steps else 1
    decay = 0.5 ** (step / config.lr_half_life) if config.lr_half_life else 1
    return config.lr * warmup * decay


def half_precision(config: TrainingConfig, device: str) -> str | None:
    """The 16-bit type that convolutions and products use, if any."""
    if device == "cpu" or config.precision == "fp32":
        return None
    generation = paddle.device.cuda.get_device_capability()[0]
    return "bfloat16" if generation >= 8 else "float16" if generation == 7 else None


class Updater:
    def __init__(
        self,
        network: nn.Layer,
        task: Task,
        config: TrainingConfig,
        cluster: Cluster,
        half: str | None,
    ) -> None:
        self.config, self.cluster, self.half, self.pace = config, cluster, half, task.pace
        self.parameters = dict(network.named_parameters())
        for name, parameter in self.parameters.items():
            parameter.name = name  # Paddle's own names depend on what else the process has built
        soap = isinstance(config, VocoderTrainingConfig) and config.optimizer == "soap"
        self.optimizer = Soap(self.parameters, cluster) if soap else task.optimizer()
        # Paddle makes a parameter's state at its first update, and cannot restore a state in which
        # some are missing, as frozen ones would be. An update of nothing makes them all.
        paddle.add_n([0 * p.sum() for p in self.parameters.values()]).backward()
        self._step(rate=0.0)
        self.optimizer.clear_grad(set_to_zero=False)
        self.loss_scale = FIRST_LOSS_SCALE if half == "float16" else 1.0
        self.average = self._flat_weights() if config.average_decay else None

    def update(self, parts: Sequence[tuple[float, Losses]], step: int, stop: bool) -> Outcome:
        """`parts` are those of a batch, each with its share of the clips. Gradients add up."""
        terms: dict[str, Tensor] = {}
        for share, losses in parts:
            for name, term in self._backward(losses, share).items():
                terms[name] = terms.get(name, 0) + term
        parameters = [p for p in self.parameters.values() if p.grad is not None]
        with paddle.no_grad():
            # One exchange and one read from the device carry all that the processes must agree on.
            notes = [*terms.values(), paddle.full([], float(stop))]
            flat = paddle.concat([x.reshape([-1]) for x in [p.grad for p in parameters] + notes])
            gradients, notes = self.cluster.mean(flat).split([-1, len(notes)])
            norm = paddle.matmul(gradients, gradients).sqrt().reshape([1]) / self.loss_scale
            *values, stopping, length = paddle.concat([notes, norm]).tolist()

            rate = learning_rate(self.config, step) * self.pace(step)
            applied = math.isfinite(length + sum(values))
            diverged = not applied and (self.loss_scale == 1 or not math.isfinite(sum(values)))
            if applied:
                clipped = 0 < self.config.max_grad_norm < length
                factor = (self.config.max_grad_norm / length if clipped else 1) / self.loss_scale
                if factor != 1 or self.cluster.size > 1:
                    _spread(
                        gradients if factor == 1 else gradients.scale_(factor),
                        [p.grad for p in parameters],
                    )
                self._step(rate)
                self._average(step)
            if self.half == "float16" and not diverged:
                growth = 0.5 if not applied else 2 if step % LOSS_SCALE_PATIENCE == 0 else 1
                self.loss_scale *= growth
        self.optimizer.clear_grad(set_to_zero=False)
        named = dict(zip(terms, values, strict=True))
        return Outcome(named, length, rate, applied, diverged, stopping > 0)

    def _backward(self, losses: Losses, share: float) -> dict[str, Tensor]:
        with paddle.amp.auto_cast(enable=bool(self.half), dtype=self.half or "float16"):
            terms = losses()
        (terms["loss"] * (share * self.loss_scale)).backward()
        return {name: term.detach() * share for name, term in terms.items()}

    def _step(self, rate: float) -> None:
        self.optimizer.set_lr(rate)
        with paddle.utils.unique_name.guard():  # so that its state's names always end in _0
            self.optimizer.step()

    def _average(self, step: int) -> None:
        if self.average is not None:
            # Early on the average forgets faster, or it would hold the random start for long.
            decay = min(self.config.average_decay, step / (step + 9))
            self.average = decay * self.average + (1 - decay) * self._flat_weights()

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Puts the averaged weights, if they are kept, into the network for a while."""
        if self.average is None:
            yield
            return
        latest = self._flat_weights()
        self._set_weights(self.average)
        try:
            yield
        finally:
            self._set_weights(latest)

    def state(self) -> dict[str, Array]:
        """With the averaged weights, all that the next update depends on."""
        state = {
            f"optimizer/{name.removesuffix('_0')}": tensor.numpy()
            for name, tensor in self.optimizer.state_dict().items()
        }
        if self.average is not None:
            state |= {f"latest/{name}": p.numpy() for name, p in self.parameters.items()}
        return state | {"loss_scale": np.array([self.loss_scale], np.float32)}

    def restore(self, state: dict[str, Array]) -> None:
        """Call it while the network holds the checkpoint's weights, which are the averaged ones."""
        moments = {}
        for key, array in state.items():
            group, _, name = key.partition("/")
            if group == "optimizer":
                moments[f"{name}_0"] = paddle.to_tensor(array)
            elif group == "latest":
                self.parameters[name].set_value(array)
        self.optimizer.set_state_dict(moments)
        if self.half == "float16":
            self.loss_scale = float(state["loss_scale"][0])

    def _flat_weights(self) -> Tensor:
        return paddle.concat([p.detach().reshape([-1]) for p in self.parameters.values()])

    def _set_weights(self, flat: Tensor) -> None:
        _spread(flat, list(self.parameters.values()))


@paddle.no_grad()
def _spread(flat: Tensor, tensors: list[Tensor]) -> None:
    pieces = flat.split([math.prod(tensor.shape) for tensor in tensors])
    for piece, tensor in zip(pieces, tensors, strict=True):
        paddle.assign(piece.reshape(tensor.shape), tensor)
