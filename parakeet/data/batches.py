"""Which clips make each step's batch.

A batch depends on the seed and the step alone. So a resumed run needs no saved place in the data,
and any number of processes share out the same examples.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from parakeet.data.corpus import Clip

TURN_SECONDS = 12  # a longer recording gets more turns in each epoch
LONGEST_HELD_OUT = 30  # seconds; holding out more would waste it


@dataclass(frozen=True)
class Example:
    clip: Clip
    rng: np.random.Generator  # for this example's crop and noise


@dataclass(frozen=True)
class Split:
    train: list[Clip]
    valid: list[Clip]


def split(clips: Sequence[Clip], valid_size: int) -> Split:
    """Holds out the first `valid_size` clips, from speakers in turn, up to a quarter of each."""
    by_speaker = defaultdict(list)
    for clip in clips:
        by_speaker[clip.speaker].append(clip)
    spare = [
        [clip for clip in own if clip.seconds <= LONGEST_HELD_OUT][
            : max(len(own) // 4, len(own) > 1)
        ]
        for own in by_speaker.values()
    ]
    valid = [clip for turn in zip_longest(*spare) for clip in turn if clip][:valid_size]
    held_out = set(valid)
    return Split([clip for clip in clips if clip not in held_out], valid)


def padded_stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """With zeros after each one's last axis, up to the longest."""
    longest = max(x.shape[-1] for x in arrays)
    return np.stack(
        [np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, longest - x.shape[-1])]) for x in arrays]
    )


class Schedule:
    """An endless series of examples, in which each epoch visits every clip in a new order."""

    def __init__(self, clips: Sequence[Clip], batch_size: int, seed: int) -> None:
        self._turns = [c for c in clips for _ in range(math.ceil(c.seconds / TURN_SECONDS))]
        self._batch_size, self._seed = batch_size, seed
        self._epoch, self._order = -1, np.arange(0)

    def examples(self, step: int) -> list[Example]:
        """The batch of `step`, which counts from 1."""
        numbers = range((step - 1) * self._batch_size, step * self._batch_size)
        return [self._example(number) for number in numbers]

    def _example(self, number: int) -> Example:
        epoch, place = divmod(number, len(self._turns))
        if epoch != self._epoch:
            shuffler = np.random.default_rng([self._seed, 1, epoch])
            self._epoch, self._order = epoch, shuffler.permutation(len(self._turns))
        rng = np.random.default_rng([self._seed, 2, number])
        return Example(self._turns[self._order[place]], rng)
