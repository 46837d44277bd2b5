"""What a model and the engine know of each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from parakeet.audio.signal import Array


@dataclass(frozen=True)
class Graph:
    """A method of a network that synthesis calls, from float32 tensors to one float32 tensor."""

    method: str
    shapes: tuple[tuple[int | None, ...], ...]  # None for an axis of any length
    probe: Callable[[], tuple[Array, ...]]  # short, typical inputs to check a compiled copy on
    alike: Callable[[Array, Array], bool]  # whether an output is as good as the exact one


class Runner(Protocol):
    """A graph that is ready to run, NumPy in and NumPy out, from any thread."""

    compiled: bool
    description: str

    def __call__(self, *inputs: Array) -> Array: ...


Engine = Callable[[Graph], Runner]


class Sampler(Protocol):
    """A vocoder's way from a checked mel to audio. Built from its config and an `Engine`."""

    options: ClassVar[frozenset[str]]  # the keywords that `stream` takes

    def stream(self, mel: Array, rng: np.random.Generator) -> Iterator[Array]: ...
