"""Chooses a device, and starts Paddle on it with settings that suit the machine."""

import contextlib
import functools
import importlib.metadata
import logging
import math
import os
import re
import shutil
import subprocess
import warnings
from pathlib import Path
from types import ModuleType

from parakeet.errors import ParakeetError

GPU_INSTALL = (
    "In a new virtual environment, from Parakeet's folder, run: PARAKEET_PADDLE=gpu pip install . "
    "--extra-index-url https://www.paddlepaddle.org.cn/packages/stable/cu126/"
)


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with contextlib.suppress(OSError, ValueError):  # no container, or no quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def mkl_kernels(cpuinfo: str) -> str | None:
    """MKL's number for an AMD processor's widest vectors, which it would not use by itself."""
    words = set(cpuinfo.split())
    if not {"AuthenticAMD", "avx2"} <= words:
        return None
    return "7" if {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"} <= words else "5"


@functools.cache
def import_paddle() -> ModuleType:
    """Imports Paddle. Call it before any module that does, or these settings come too late."""
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (kernels := mkl_kernels(cpuinfo.read_text())):
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", kernels)
    # Recent GPUs would round float32 to ten bits, which is enough to change a voice's durations.
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    # Paddle 3.3's CUDA kernels for strided tensors write past an array (its pull request 79162).
    os.environ.setdefault("FLAGS_use_stride_compute_kernel", "0")
    os.environ.setdefault("GLOG_minloglevel", "2")
    warnings.filterwarnings("ignore", "No ccache found")
    root = logging.getLogger()
    handlers, level = list(root.handlers), root.level
    import paddle

    root.handlers = handlers  # Paddle sets up logging for the whole program
    root.setLevel(level)
    return paddle


def start_paddle(device: str, threads: int) -> None:
    paddle = import_paddle()
    paddle.base.core.set_num_threads(threads)
    paddle.set_device(device)


def gpu_count() -> int:
    if not _has_gpu_build():
        return 0
    return int(import_paddle().device.cuda.device_count())


def _has_gpu_build() -> bool:
    """Asks the package list, since importing Paddle takes longer than a short synthesis."""
    return any(True for _ in importlib.metadata.distributions(name="paddlepaddle-gpu"))


def choose_device(request: str) -> str:
    """`auto`, `cpu`, `gpu` or `gpu:N` -> `cpu` or `gpu:N`"""
    if not re.fullmatch(r"auto|cpu|gpu(:[0-9]+)?", request):
        raise ParakeetError(f"the device {request!r} is not one of auto, cpu, gpu and gpu:N")
    count = 0 if request == "cpu" else gpu_count()
    if request in ("auto", "cpu"):
        return "gpu:0" if count else "cpu"
    index = int(request.partition(":")[2] or 0)
    if count == 0:
        raise ParakeetError(f"the device {request} is not available: {_why_no_gpu()}")
    if index >= count:
        raise ParakeetError(f"there is no gpu:{index}; the last GPU here is gpu:{count - 1}")
    return f"gpu:{index}"


def idle_gpu_advice() -> str | None:
    """What to do about an NVIDIA GPU that this Paddle cannot use, if there is one."""
    if gpu_count() or not (smi := shutil.which("nvidia-smi")):
        return None
    if "GPU " not in subprocess.run([smi, "-L"], capture_output=True, text=True).stdout:
        return None
    return f"this machine has an NVIDIA GPU, but {_why_no_gpu()}"


def _why_no_gpu() -> str:
    if _has_gpu_build():
        return "paddlepaddle-gpu finds no GPU. Check the NVIDIA driver and CUDA_VISIBLE_DEVICES"
    return f"this Paddle is the CPU build, and a GPU needs paddlepaddle-gpu. {GPU_INSTALL}"
