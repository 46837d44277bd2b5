"""Starts a run's processes on this machine, and stops them together."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence

from parakeet.engine.devices import gpu_count
from parakeet.errors import ParakeetError
from parakeet.processes import python_command
from parakeet.training.cluster import LAUNCHER, MEMORY, STOP_SIGNALS
from parakeet.training.cluster.shared_memory import PID, map_roll

SHARES_MEMORY = sys.platform == "linux"


def launch(arguments: Sequence[str], processes: int, device: str) -> int:
    """Runs `parakeet ARGUMENTS` in several processes here. If one fails, all stop."""
    first_gpu = 0 if device == "cpu" else int(device.removeprefix("gpu:"))
    if device != "cpu" and first_gpu + processes > gpu_count():
        raise ParakeetError(
            f"{processes} processes from {device} need {first_gpu + processes} GPUs, "
            f"and there are {gpu_count()}"
        )
    shares = device == "cpu" and SHARES_MEMORY
    memory = [os.memfd_create(name) for name in ("roll", "table")] if shares else []
    common = os.environ | {
        LAUNCHER: str(os.getpid()),
        "PADDLE_TRAINERS_NUM": str(processes),
        "PADDLE_LOCAL_SIZE": str(processes),
    }
    meetings = [{MEMORY: " ".join(map(str, memory))}] * processes if shares else _ports(processes)
    workers = [
        subprocess.Popen(
            python_command("parakeet.cli.main:main", *arguments),
            env=common
            | meeting
            | {"PADDLE_TRAINER_ID": str(rank)}
            # Paddle's GPU build opens that GPU on import, even for a run on the CPU.
            | ({} if device == "cpu" else {"FLAGS_selected_gpus": str(first_gpu + rank)}),
            pass_fds=memory,
            start_new_session=True,  # Ctrl-C reaches them once, through us
        )
        for rank, meeting in enumerate(meetings)
    ]
    if shares:
        map_roll(memory[0], processes)[:, PID] = [worker.pid for worker in workers]
    _pass_signals_on(workers)
    try:
        return _wait(workers)
    finally:
        for descriptor in memory:
            os.close(descriptor)
        for worker in workers:
            worker.kill()
            worker.wait()


def _ports(processes: int) -> list[dict[str, str]]:
    """What `paddle.distributed` must know in each process, to meet the others on loopback."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(processes + 1)]
    master, *endpoints = (f"127.0.0.1:{server.getsockname()[1]}" for server in sockets)
    for server in sockets:
        server.close()
    loopback = "lo" if sys.platform == "linux" else "lo0"
    common = {
        "PADDLE_MASTER": master,
        "MASTER_ADDR": master.split(":")[0],
        "MASTER_PORT": master.split(":")[1],
        "PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
    return [common | {"PADDLE_CURRENT_ENDPOINT": endpoint} for endpoint in endpoints]


def _pass_signals_on(workers: list[subprocess.Popen[bytes]]) -> None:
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
