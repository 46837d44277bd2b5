"""What each model gives the loop. The task of the model `a-b` is `TASK` in the module `a_b`."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn

from parakeet.audio.signal import Array
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.models.config import Config

Batch = dict[str, np.ndarray]


@dataclass(frozen=True)
class Preview:
    """What the model makes of a validation clip, beside the recording."""

    generated: Array | None
    recording: Array
    path: np.ndarray | None = None  # [tokens, frames]: how it aligns the recording


class Task(ABC):
    """`notes` are saved with each checkpoint. After `--init` they have `fresh`: the parts of the
    scaffold that it lacked.
    """

    yardstick: object = None  # the settings on which the size of the validation loss depends
    frozen_until = 0  # the last step at which fresh parts are still catching up
    cpu_clips = 8  # in one pass on a CPU, where more would take memory and gain no speed

    def __init__(self, config: Any, network: Any, notes: dict[str, Any]) -> None:
        self.config, self.network, self.notes = config, network, notes
        self.recipe = config.data.recipe
        self.kept: dict[str, Array] = {}  # arrays that a resumed run needs back

    def begin(self, clips: Sequence[Clip], agree: Callable[[float], float]) -> None:  # noqa: B027
        """May fill in `notes` and `kept`, before a run's first step. `agree` gives the leader's."""

    @abstractmethod
    def probe(self) -> Batch:
        """A batch of made-up data, for `parakeet doctor`."""

    @abstractmethod
    def batch(self, examples: Sequence[Example]) -> Batch:
        """Runs on a thread beside the step, and draws only from each example's own `rng`."""

    def one(self, clip: Clip) -> dict[str, Tensor]:
        """A batch of one clip, the same every time."""
        return tensors(self.batch([Example(clip, np.random.default_rng(0))]))

    @abstractmethod
    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        """Means over the batch; `loss` is the one to minimise. `step` is None in validation."""

    def optimizer(self) -> paddle.optimizer.Optimizer:
        """The loop sets its learning rate."""
        return paddle.optimizer.Adam(self.config.training.lr, parameters=self.network.parameters())

    def pace(self, step: int) -> float:
        """A factor on the scheduled learning rate."""
        return 1

    @abstractmethod
    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]: ...


def new_task(
    kind: str, config: Config, network: nn.Layer, notes: dict[str, Any] | None = None
) -> Task:
    module = importlib.import_module(f"{__name__}.{kind.replace('-', '_')}")
    return module.TASK(config, network, {} if notes is None else notes)


def tensors(batch: Batch) -> dict[str, Tensor]:
    return {name: paddle.to_tensor(array) for name, array in batch.items()}


def learns(layer: nn.Layer, learning: bool) -> None:
    for parameter in layer.parameters():
        parameter.stop_gradient = not learning
