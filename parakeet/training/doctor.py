"""Reports on the installation, and checks each way of running a model against Paddle's CPU."""

import importlib.metadata
import platform
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import parakeet
from parakeet.audio.probe import probe_audio
from parakeet.checkpoints.catalogue import CATALOGUE
from parakeet.checkpoints.sources import open_model
from parakeet.engine import devices
from parakeet.engine.runtime import Runtime, can_compile
from parakeet.models.registry import Model
from parakeet.storage import cache_folder
from parakeet.synthesis.vocoder import Vocoder

PACKAGES = ("paddlepaddle", "paddlepaddle-gpu", "paddle2onnx", "openvino", "visualdl", "numpy")
# Relative errors. Recent GPUs multiply float32 with ten bits of mantissa, and bfloat16 has seven.
TOLERANCE, HALF_TOLERANCE = 0.03, 0.3


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    healthy: bool = True


def examine(device: str) -> Iterator[Finding]:
    device = devices.choose_device(device)
    yield Finding("parakeet", parakeet.__version__)
    yield Finding("python", f"{platform.python_version()} on {platform.platform()}")
    versions = {
        name: found.version
        for name in PACKAGES
        for found in importlib.metadata.distributions(name=name)
    }
    yield from (Finding(name, version) for name, version in versions.items())
    if {"paddlepaddle", "paddlepaddle-gpu"} <= versions.keys():
        yield Finding("paddle", f"both builds are installed. {devices.GPU_INSTALL}", healthy=False)
    yield Finding("cache", str(cache_folder("")))
    yield Finding("cpu", f"{devices.usable_cores()} cores")
    if not can_compile():
        yield Finding("compiling", "not available on this Python; synthesis runs on Paddle")
    for index in range(devices.gpu_count()):
        yield Finding(f"gpu:{index}", devices.import_paddle().device.cuda.get_device_name(index))
    if not devices.gpu_count():
        yield Finding("gpu", devices.idle_gpu_advice() or "none, so only the CPU is tested")
    for name, entry in CATALOGUE.items():
        if entry.file:
            yield from self_test(open_model(name), device)


def self_test(model: Model, device: str) -> Iterator[Finding]:
    """Compares synthesis and training on `device` with Paddle's float32 kernels on the CPU."""
    recipe = model.config.data.recipe
    mel = recipe.mel(probe_audio(recipe.sample_rate // 2, recipe.sample_rate))
    reference = Vocoder(model, Runtime.choose("cpu", "paddle", "fp32", None))
    tested = Vocoder(model, Runtime.choose(device, "auto", "fp32", None))
    subject = f"{model.source} synthesis ({tested.engine})"
    yield _compare(subject, tested.vocode(mel), reference.vocode(mel), TOLERANCE)
    if device == "cpu":
        return

    from parakeet.training.updater import half_precision

    expected = gradients(model, "cpu", None)
    found = gradients(model, device, None)
    yield _compare(f"{model.source} gradients ({device}, float32)", found, expected, TOLERANCE)
    if half := half_precision(model.config.training, device):
        found = gradients(model, device, half)
        yield _compare(
            f"{model.source} gradients ({device}, {half})", found, expected, HALF_TOLERANCE
        )


def gradients(model: Model, device: str, half: str | None) -> np.ndarray:
    """Of the first training step's loss, on a made-up clip."""
    devices.start_paddle(device, devices.usable_cores())
    import paddle

    from parakeet.training.tasks import new_task

    network = model.network()
    task = new_task(model.kind, model.config, network)
    batch = {name: paddle.to_tensor(array) for name, array in task.probe().items()}
    with paddle.amp.auto_cast(enable=bool(half), dtype=half or "float16"):
        loss = task.losses(batch, 1)["loss"]
    scale = 1024  # keeps float16's gradients from vanishing
    (loss * scale).backward()
    return np.concatenate([p.grad.numpy().ravel() for p in network.parameters()]) / scale


def _compare(subject: str, found: np.ndarray, expected: np.ndarray, tolerance: float) -> Finding:
    error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
    detail = f"differs from Paddle on the CPU by {error:.1e} of its size; {tolerance} is allowed"
    return Finding(subject, detail, error <= tolerance)
