"""Processes joined by `paddle.distributed`: NCCL on GPUs, gloo on CPUs."""

import contextlib
import io
import os
import signal
import socket
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from parakeet.engine.devices import import_paddle
from parakeet.errors import ParakeetError
from parakeet.training.cluster import STOP_SIGNALS, Cluster, LostProcessError

if TYPE_CHECKING:
    from paddle import Tensor, nn


class Distributed(Cluster):
    _store: Any = None  # gloo's

    def place(self, device: str) -> str:
        os.environ["PADDLE_DISTRI_BACKEND"] = "gloo" if device == "cpu" else "nccl"
        return device if device == "cpu" else f"gpu:{os.environ['FLAGS_selected_gpus']}"  # noqa: SIM112

    def connect(self) -> None:
        paddle = import_paddle()
        # Paddle would retry only every few seconds, and leave its port open for that long.
        while self.launched and not self.leads and not _answers(os.environ["MASTER_PORT"]):
            if self.abandoned():
                raise ParakeetError(f"process {self.rank} lost its launcher")
            time.sleep(0.01)
        with contextlib.redirect_stderr(io.StringIO()):  # a table of its own flags
            paddle.distributed.init_parallel_env()
        if paddle.distributed.get_backend() == "GLOO":
            self._store = paddle.base.core.create_or_get_global_tcp_store()
        if self.leads and self.launched and sys.platform == "linux":
            _confine_to_loopback(int(os.environ["MASTER_PORT"]))

    def wait_for_leader(self) -> None:
        self._wait_for([0])

    def align(self, network: "nn.Layer") -> None:
        """One seed draws other numbers on another kind of GPU."""
        self._wait_for(range(self.size))
        for tensor in network.state_dict().values():
            import_paddle().distributed.broadcast(tensor.detach(), src=0)

    def mean(self, tensor: "Tensor") -> "Tensor":
        try:
            import_paddle().distributed.all_reduce(tensor)
        except (RuntimeError, OSError) as error:
            cause = str(error).strip().splitlines()[0]
            raise LostProcessError(f"process {self.rank} lost another process: {cause}") from None
        return tensor.scale_(1 / self.size)

    def share(self, data: bytes) -> bytes:
        paddle = import_paddle()
        self._wait_for([0])
        length = paddle.to_tensor([len(data)], "int64")
        paddle.distributed.broadcast(length, src=0)
        padded = data.ljust(length.item() // 4 * 4 + 4)
        words = paddle.to_tensor(np.frombuffer(padded, np.int32).copy())
        paddle.distributed.broadcast(words, src=0)
        return words.numpy().tobytes()[: length.item()]

    def _wait_for(self, ranks: Iterable[int]) -> None:
        """Gloo gives up after 30 s, and validating or reading a corpus can take longer."""
        if self._store is not None:
            arrivals, deadline = self._arrive(self.rank, 1), time.monotonic() + 60
            for rank in ranks:
                while self._arrive(rank, 0) < arrivals:
                    if self.abandoned() and time.monotonic() > deadline:
                        raise LostProcessError(f"process {self.rank} lost its launcher")
                    time.sleep(0.001)

    def _arrive(self, rank: int, times: int) -> int:
        """Adds to the number of waits that a process has come to, and returns it."""
        # Signals are held back, since one would break Paddle's connection to the store.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            return int(self._store.add(f"arrivals/{rank}", times))
        except (ValueError, RuntimeError, OSError):
            raise LostProcessError(f"process {self.rank} lost the first process") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _answers(port: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


def _confine_to_loopback(port: int) -> None:
    """Paddle's rendezvous server listens on every interface, and has no setting against it."""
    for descriptor in os.listdir("/proc/self/fd"):
        with (
            contextlib.suppress(OSError),  # most descriptors are not sockets
            socket.fromfd(int(descriptor), socket.AF_INET, socket.SOCK_STREAM) as server,
        ):
            listens = server.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            if listens and server.getsockname()[1] == port:
                server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
