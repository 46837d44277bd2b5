"""Reports on the installation, and checks each way of running a model against Paddle's CPU."""

import importlib.metadata
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from unittest import mock

import numpy as np

import parakeet
from parakeet.audio.probe import probe_audio
from parakeet.checkpoints.catalogue import DEFAULT_VOCODER
from parakeet.checkpoints.sources import open_model
from parakeet.engine import devices
from parakeet.engine.runtime import Runtime, can_compile
from parakeet.models.registry import TRAINABLE, Model, config_class, new_network, weights_of
from parakeet.storage import cache_folder
from parakeet.synthesis.aligner import Aligner
from parakeet.synthesis.loading import start
from parakeet.synthesis.vocoder import Vocoder
from parakeet.synthesis.voice import Voice

PACKAGES = ("paddlepaddle", "paddlepaddle-gpu", "paddle2onnx", "openvino", "visualdl", "numpy")
# Relative errors. bfloat16 has only seven bits of mantissa.
TOLERANCE, HALF_TOLERANCE = 0.01, 0.3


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
        yield Finding("gpu", devices.idle_gpu_advice() or "none")
    if device != "cpu" or can_compile():  # or Paddle would only be compared with itself
        yield from self_test(open_model(DEFAULT_VOCODER), device)
    if device != "cpu":  # kinds with no bundled weights take long to compile, for little gain
        for kind in TRAINABLE:
            if kind != "waveflow":
                yield from self_test(random_model(kind), device)


def random_model(kind: str) -> Model:
    devices.import_paddle().seed(0)
    config = config_class(kind)()
    return Model(kind, config, weights_of(new_network(kind, config, True)), f"a random {kind}")


def self_test(model: Model, device: str) -> Iterator[Finding]:
    """Compares synthesis and training on `device` with Paddle's float32 kernels on the CPU."""
    reference = start(model, Runtime.choose("cpu", "paddle", "fp32", None))
    tested = start(model, Runtime.choose(device, "auto", "fp32", None))
    subject = f"{model.source} synthesis ({tested.engine})"
    yield _compare(subject, _sound(tested), _sound(reference), TOLERANCE)
    if device == "cpu":
        return

    from parakeet.training.updater import half_precision

    expected = gradients(model, "cpu", None)
    for half in dict.fromkeys([None, half_precision(model.config.training, device)]):
        subject = f"{model.source} gradients ({device}, {half or 'float32'})"
        found = gradients(model, device, half)
        yield _compare(subject, found, expected, HALF_TOLERANCE if half else TOLERANCE)


def _sound(model: Vocoder | Voice | Aligner) -> np.ndarray:
    if isinstance(model, Aligner):
        rate = model.sample_rate
        return np.array([model.align(probe_audio(rate, rate), rate, "as").score])
    if isinstance(model, Voice):
        made = model.infer(range(16), max_frames=16)
        return made.audio if made.mel is None else made.mel
    rate = model.sample_rate
    return model.resynthesize(probe_audio(rate // 2, rate), rate)


def gradients(model: Model, device: str, half: str | None) -> np.ndarray:
    """Of the first training step's loss, on a made-up clip."""
    devices.start_paddle(device, devices.usable_cores())
    import paddle

    from parakeet.training.tasks import new_task, tensors

    network = model.network(scaffold=True)
    network.eval()  # no dropout, and noise from NumPy: each device would draw its own
    rng = np.random.default_rng(0)

    def randn(shape: list[int]) -> paddle.Tensor:
        return paddle.to_tensor(rng.standard_normal(shape, np.float32))

    task = new_task(model.kind, model.config, network)
    batch = tensors(task.probe())
    with (
        mock.patch("paddle.randn", randn),
        paddle.amp.auto_cast(bool(half), dtype=half or "float16"),
    ):
        loss = task.losses(batch, 1)["loss"]
    loss.backward()
    found = [p.grad for p in network.parameters() if p.grad is not None]
    return np.concatenate([gradient.numpy().ravel() for gradient in found])


def _compare(subject: str, found: np.ndarray, expected: np.ndarray, tolerance: float) -> Finding:
    error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
    detail = f"differs from Paddle on the CPU by {error:.1e} of its size; {tolerance} is allowed"
    return Finding(subject, detail, error <= tolerance)
