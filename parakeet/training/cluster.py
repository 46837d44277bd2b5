"""The processes of one run, joined by `paddle.distributed`: NCCL on GPUs, gloo on CPUs.

Those on one Linux CPU, which start unasked, share memory instead, and so open no port.
"""

import contextlib
import functools
import io
import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from parakeet.engine.devices import gpu_count, import_paddle
from parakeet.errors import ParakeetError
from parakeet.processes import python_command

if TYPE_CHECKING:
    from paddle import Tensor, nn

LAUNCHER, ROLL, TABLE = "PARAKEET_LAUNCHER", "PARAKEET_ROLL", "PARAKEET_TABLE"
PID, ARRIVALS = range(2)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class LostProcessError(ParakeetError):
    """Another process of the run has gone. This one's weights are those of the last update."""


class Cluster:
    """This process's place, as `launch` or `paddle.distributed.launch` set it."""

    def __init__(self) -> None:
        self.size = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
        self.rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
        self.local_size = int(os.environ.get("PADDLE_LOCAL_SIZE", 1))
        self.leads = self.rank == 0  # the leader alone touches the run folder
        self.launched = LAUNCHER in os.environ  # by `launch`, so all are on this machine
        self._store: Any = None
        self._table = int(os.environ.get(TABLE, 0))  # the descriptor of shared memory, if any
        self._mapped = np.empty(0, np.uint8)

    def place(self, device: str) -> str:
        """This process's own device, of the kind that `device` is."""
        if self.size == 1:
            return device
        os.environ["PADDLE_DISTRI_BACKEND"] = "gloo" if device == "cpu" else "nccl"
        return device if device == "cpu" else f"gpu:{os.environ['FLAGS_selected_gpus']}"  # noqa: SIM112

    def connect(self) -> None:
        if self.size > 1 and not self._table:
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
        """After work of its own."""
        self._wait_for([0])

    def _wait_for(self, ranks: Sequence[int]) -> None:
        """Gloo gives up after 30 s, and validating or reading a corpus can take longer."""
        if self._table or self._store is not None:
            arrivals = self._arrive(self.rank, 1)
            for rank in ranks:
                while self._arrive(rank, 0) < arrivals:
                    gone = self.launched and not _alive(int(self._roll[rank, PID]))
                    if gone and self._arrive(rank, 0) < arrivals:  # it may have just finished
                        raise LostProcessError(f"process {self.rank} lost process {rank}")
                    time.sleep(0.001)

    @functools.cached_property
    def _roll(self) -> np.ndarray:
        """A row for each process, in memory that all share: a call to the store takes 40 ms."""
        return _map_roll(int(os.environ[ROLL]))

    def _arrive(self, rank: int, times: int) -> int:
        """Adds to the number of waits that a process has come to, and returns it."""
        if self.launched:
            if times:
                self._roll[rank, ARRIVALS] += times
            return int(self._roll[rank, ARRIVALS])
        # Signals are held back, since one would break Paddle's connection to the store.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            return int(self._store.add(f"arrivals/{rank}", times))
        except (ValueError, RuntimeError, OSError):
            raise LostProcessError(f"process {self.rank} lost the first process") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def align(self, network: "nn.Layer") -> None:
        """Gives all the leader's weights: one seed draws other numbers on another kind of GPU."""
        self._wait_for(range(self.size))
        for tensor in network.state_dict().values() if self.size > 1 and not self._table else ():
            import_paddle().distributed.broadcast(tensor.detach(), src=0)

    def mean(self, tensor: "Tensor") -> "Tensor":
        if self.size == 1:
            return tensor
        if self._table:
            with self._gathered(np.from_dlpack(tensor)) as rows:
                return import_paddle().from_dlpack(rows.sum(axis=0)).scale_(1 / self.size)
        try:
            import_paddle().distributed.all_reduce(tensor)
        except (RuntimeError, OSError) as error:
            cause = str(error).strip().splitlines()[0]
            raise LostProcessError(f"process {self.rank} lost another process: {cause}") from None
        return tensor.scale_(1 / self.size)

    def share(self, data: bytes) -> bytes:
        """The leader's bytes, in every process: machines need not have a disk in common."""
        if self.size == 1:
            return data
        if self._table:
            with self._gathered(np.array([len(data)])) as lengths:
                count = int(lengths[0, 0])
            own = np.frombuffer(data, np.uint8) if self.leads else np.empty(count, np.uint8)
            with self._gathered(own, written=self.leads) as rows:
                return rows[0].tobytes()
        paddle = import_paddle()
        self._wait_for([0])
        length = paddle.to_tensor([len(data)], "int64")
        paddle.distributed.broadcast(length, src=0)
        padded = data.ljust(length.item() // 4 * 4 + 4)
        words = paddle.to_tensor(np.frombuffer(padded, np.int32).copy())
        paddle.distributed.broadcast(words, src=0)
        return words.numpy().tobytes()[: length.item()]

    @contextlib.contextmanager
    def _gathered(self, own: np.ndarray, written: bool = True) -> Iterator[np.ndarray]:
        """Every process's vector, of one length and type, as the rows of shared memory."""
        if len(self._mapped) < (needed := self.size * own.nbytes):
            os.ftruncate(self._table, needed)
            self._mapped = np.frombuffer(mmap.mmap(self._table, needed), np.uint8)
        rows = self._mapped[:needed].view(own.dtype).reshape(self.size, len(own))
        if written:
            rows[self.rank] = own
        self._wait_for(range(self.size))
        yield rows
        self._wait_for(range(self.size))  # or the next vectors would replace ones still being read

    def agree(self, value: float) -> float:
        """The leader's."""
        return float(self.share(repr(value).encode()))

    def abandoned(self) -> bool:
        """Whether our launcher was killed, and so can no longer stop us."""
        return self.launched and os.getppid() != int(os.environ[LAUNCHER])


def launch(arguments: Sequence[str], processes: int, device: str) -> int:
    """Runs `parakeet ARGUMENTS` in several processes here. If one fails, all stop."""
    first_gpu = 0 if device == "cpu" else int(device.removeprefix("gpu:"))
    if device != "cpu" and first_gpu + processes > gpu_count():
        raise ParakeetError(
            f"{processes} processes from {device} need {first_gpu + processes} GPUs, "
            f"and there are {gpu_count()}"
        )
    master, *endpoints = _free_endpoints(processes + 1)
    loopback = "lo" if sys.platform == "linux" else "lo0"
    roll = tempfile.TemporaryFile()  # noqa: SIM115
    roll.truncate(16 * processes)
    table = [os.memfd_create("parakeet")] if device == "cpu" and sys.platform == "linux" else []
    shared = os.environ | {
        TABLE: str(sum(table)),
        ROLL: str(roll.fileno()),
        LAUNCHER: str(os.getpid()),
        "PADDLE_MASTER": master,
        "MASTER_ADDR": master.split(":")[0],
        "MASTER_PORT": master.split(":")[1],
        "PADDLE_TRAINERS_NUM": str(processes),
        "PADDLE_LOCAL_SIZE": str(processes),
        "PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
    workers = [
        subprocess.Popen(
            python_command("parakeet.cli.main:main", *arguments),
            env=shared
            | {
                "PADDLE_TRAINER_ID": str(rank),
                "PADDLE_CURRENT_ENDPOINT": endpoint,
            }
            # Paddle's GPU build opens that GPU on import, even for a run on the CPU.
            | ({} if device == "cpu" else {"FLAGS_selected_gpus": str(first_gpu + rank)}),
            pass_fds=[roll.fileno(), *table],
            start_new_session=True,  # Ctrl-C reaches them once, through us
        )
        for rank, endpoint in enumerate(endpoints)
    ]

    _map_roll(roll.fileno())[:, PID] = [worker.pid for worker in workers]

    def pass_on(number: int, _: object) -> None:
        for worker in workers:
            worker.send_signal(number)

    def pause(*_: object) -> None:
        pass_on(signal.SIGSTOP, None)
        os.kill(os.getpid(), signal.SIGSTOP)
        pass_on(signal.SIGCONT, None)

    for number in STOP_SIGNALS:
        signal.signal(number, pass_on)
    if sys.platform != "win32":
        signal.signal(signal.SIGTSTP, pause)
    try:
        return _wait(workers)
    finally:
        roll.close()
        for descriptor in table:
            os.close(descriptor)
        for worker in workers:
            worker.kill()
            worker.wait()


def _wait(workers: list[subprocess.Popen[bytes]]) -> int:
    """Once any process has left, the leader gets a minute to save. No other is waited for."""
    deadline = float("inf")
    while True:
        codes = [worker.poll() for worker in workers]
        if any(codes):
            deadline = min(deadline, time.monotonic() + 60)
        if None not in codes or codes[0] or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    for rank, code in enumerate(codes):
        if code and code < 0:  # one that failed by itself has said why
            fate = f"was killed by {signal.Signals(-code).name}"
            raise ParakeetError(f"process {rank} {fate}, so all were stopped")
    return next(filter(None, codes), 0)


def _map_roll(descriptor: int) -> np.ndarray:
    return np.frombuffer(mmap.mmap(descriptor, 0), np.int64).reshape(-1, 2)


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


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


def _free_endpoints(count: int) -> list[str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    endpoints = [f"127.0.0.1:{server.getsockname()[1]}" for server in sockets]
    for server in sockets:
        server.close()
    return endpoints
