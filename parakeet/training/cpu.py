"""What makes training quick on a CPU. docs/performance.md has the figures."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from parakeet.engine.devices import import_paddle, usable_cores
from parakeet.training.cluster.launcher import SHARES_MEMORY

PROCESS_BYTES = 4 * 2**30  # of memory, for each process that is started unasked
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usual_processes(batch_size: int) -> int:
    """Up to one for each core, since most of Paddle's kernels use only one."""
    if not SHARES_MEMORY:  # they would need gloo, and its open port
        return 1
    most = min(usable_cores(), _memory() // PROCESS_BYTES)
    return max(count for count in range(1, max(most, 1) + 1) if batch_size % count == 0)


def _memory() -> int:
    limits = [path.read_text().strip() for path in map(Path, CONTAINER_LIMITS) if path.exists()]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(int(limit) for limit in limits if limit.isdecimal())])


@contextlib.contextmanager
def copying_slices() -> Iterator[None]:
    """Paddle's slices and transposes are views, whose CPU gradients are slower than copies'."""
    paddle, flag = import_paddle(), "FLAGS_use_stride_kernel"
    before = paddle.get_flags([flag])
    paddle.set_flags({flag: False})
    try:
        yield
    finally:
        paddle.set_flags(before)


def keep_freed_memory() -> None:
    """glibc hands large tensors back to the system, and faults them in again at every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, -1)
