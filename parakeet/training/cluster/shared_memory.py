"""Processes on one Linux CPU. They start unasked, so they share memory and open no port."""

import contextlib
import mmap
import os
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from parakeet.engine.devices import import_paddle
from parakeet.training.cluster import MEMORY, Cluster, LostProcessError

if TYPE_CHECKING:
    from paddle import Tensor

PID, ARRIVALS = range(2)


def map_roll(descriptor: int, processes: int) -> np.ndarray:
    """A row for each process: its id, and the number of waits that it has come to."""
    return _mapped(descriptor, 16 * processes).view(np.int64).reshape(processes, 2)


class SharedMemory(Cluster):
    """One seed gives every process the same first weights, so there are none to `align`."""

    def __init__(self) -> None:
        super().__init__()
        roll, self._table = map(int, os.environ[MEMORY].split())
        self._roll, self._rows = map_roll(roll, self.size), np.empty(0, np.uint8)

    def wait_for_leader(self) -> None:
        self._wait_for([0])

    def mean(self, tensor: "Tensor") -> "Tensor":
        with self._gathered(np.from_dlpack(tensor)) as rows:
            return import_paddle().from_dlpack(rows.sum(axis=0)).scale_(1 / self.size)

    def share(self, data: bytes) -> bytes:
        with self._gathered(np.array([len(data)])) as lengths:
            count = int(lengths[0, 0])
        own = np.frombuffer(data, np.uint8) if self.leads else np.empty(count, np.uint8)
        with self._gathered(own, written=self.leads) as rows:
            return rows[0].tobytes()

    @contextlib.contextmanager
    def _gathered(self, own: np.ndarray, written: bool = True) -> Iterator[np.ndarray]:
        """Every process's vector, of one length and type, as the rows of shared memory."""
        if len(self._rows) < (needed := self.size * own.nbytes):
            self._rows = _mapped(self._table, needed)
        rows = self._rows[:needed].view(own.dtype).reshape(self.size, len(own))
        if written:
            rows[self.rank] = own
        self._wait_for(range(self.size))
        yield rows
        self._wait_for(range(self.size))  # or the next vectors would replace ones still being read

    def _wait_for(self, ranks: Iterable[int]) -> None:
        arrivals = self._roll[:, ARRIVALS]
        arrivals[self.rank] += 1
        for rank in ranks:
            while arrivals[rank] < arrivals[self.rank]:
                gone = not _alive(int(self._roll[rank, PID]))
                if gone and arrivals[rank] < arrivals[self.rank]:  # it may have just finished
                    raise LostProcessError(f"process {self.rank} lost process {rank}")
                time.sleep(0.001)


def _mapped(descriptor: int, size: int) -> np.ndarray:
    os.ftruncate(descriptor, size)
    return np.frombuffer(mmap.mmap(descriptor, size), np.uint8)


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
