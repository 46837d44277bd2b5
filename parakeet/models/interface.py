"""What a model and the engine know of each other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from parakeet.audio.signal import Array

# Below these a lower precision is inaudible: the mean change of a natural-log mel, and an error's
# share of its signal.
MEL_CHANGE, SIGNAL_SHARE = 0.05, 0.03


@dataclass(frozen=True)
class Graph:
    """A method of a network that synthesis calls, from tensors to one float32 tensor."""

    method: str
    shapes: tuple[tuple[int | None, ...], ...]  # None for an axis of any length
    probe: Callable[[], tuple[np.ndarray, ...]]  # short, typical inputs to check a copy on
    # Whether an output is as good as the exact one. Without it, the graph stays float32.
    alike: Callable[[Array, Array], bool] | None = None


def same_mel(logs: Array, reference: Array) -> bool:
    """Whether two natural-log mels are too near to tell apart by ear."""
    return bool(np.abs(logs - reference).mean() < MEL_CHANGE)


def same_signal(output: Array, reference: Array) -> bool:
    """Whether each item's error lies 30 dB below it."""
    errors, sizes = (
        np.square(x).reshape(len(x), -1).sum(1) for x in (output - reference, reference)
    )
    return bool((errors < SIGNAL_SHARE**2 * sizes).all())


class Runner(Protocol):
    """A graph that is ready to run, NumPy in and NumPy out, from any thread."""

    compiled: bool
    description: str

    def __call__(self, *inputs: np.ndarray) -> Array: ...


Engine = Callable[[Graph], Runner]


class Sampler(Protocol):
    """A vocoder's way from a checked mel to audio. Built from its config and an `Engine`."""

    options: ClassVar[frozenset[str]]  # the keywords that `stream` takes

    def stream(self, mel: Array, rng: np.random.Generator) -> Iterator[Array]: ...


@dataclass(frozen=True)
class Delivery:
    """How a sentence is to be spoken."""

    speaker: Array | None
    speed: float
    noise_scale: float
    duration_noise_scale: float
    max_frames: int | None
    hurry: bool = False  # the first sound matters more than the total time


@dataclass(frozen=True)
class Utterance:
    durations: np.ndarray  # frames for each id
    chunks: Iterable[Array] = ()  # the audio, made as it is asked for
    mel: Array | None = None  # in its place, from a voice that needs a vocoder


class VoiceSampler(Protocol):
    """A voice's way from checked ids to audio. Built from its config and an `Engine`."""

    def speak(self, ids: np.ndarray, delivery: Delivery, rng: np.random.Generator) -> Utterance: ...
