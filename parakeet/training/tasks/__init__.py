"""What each model gives the loop. The task of the model `a-b` is `TASK` in the module `a_b`."""

import importlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from paddle import Tensor, nn
from paddle.optimizer import Optimizer

from parakeet.audio.signal import Array
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.models.config import Config

Batch = dict[str, np.ndarray]


@dataclass(frozen=True)
class Preview:
    """What the model makes of a validation clip, beside the recording."""

    generated: Array
    recording: Array


class Task(Protocol):
    """Built from a config, a network, and the parts of its scaffold that `--init` lacked."""

    yardstick: object  # the settings on which the size of the validation loss depends
    frozen_until: int  # the last step at which only those parts learn

    def probe(self) -> Batch:
        """A batch of made-up data, for `parakeet doctor`."""

    def batch(self, examples: Sequence[Example]) -> Batch:
        """Runs on a thread beside the step, and draws only from each example's own `rng`."""

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        """Means over the batch; `loss` is the one to minimise. `step` is None in validation."""

    def optimizer(self) -> Optimizer:
        """The loop sets its learning rate."""

    def pace(self, step: int) -> float:
        """A factor on the scheduled learning rate."""

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]: ...


def new_task(kind: str, config: Config, network: nn.Layer, fresh: Collection[str] = ()) -> Task:
    module = importlib.import_module(f"{__name__}.{kind.replace('-', '_')}")
    return module.TASK(config, network, fresh)
