"""Parakeet's side of each job."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from timing import FRAMES_PER_TOKEN, HOP, RATE, SHAPE, Work, frames_in, measure, serve

import parakeet
from parakeet.audio.mel import MelRecipe
from parakeet.engine.devices import import_paddle, start_paddle, usable_cores


def make(device: str, kind: str, network: dict[str, Any], file: str) -> dict[str, float]:
    """Saves the paper's network with random weights. A voice gives each token five frames."""
    from parakeet.checkpoints.format import Checkpoint, write_checkpoint
    from parakeet.models.registry import Model, config_class, new_network, weights_of

    import_paddle().seed(0)
    config, rng = config_class(kind)(model=network), np.random.default_rng(0)
    weights = weights_of(new_network(kind, config))
    for weight in weights.values():
        if not weight.any():  # a compiler could drop such a layer
            weight += 0.001 * rng.standard_normal(weight.shape, np.float32)
    if kind.endswith("-tts"):
        weights["duration_predictor.proj.weight"] *= 0
        weights["duration_predictor.proj.bias"][:] = np.log(FRAMES_PER_TOKEN + 0.9)
    write_checkpoint(Path(file), Checkpoint(Model(kind, config, weights)))
    return {}


def _synthesis(
    work_of: Callable[..., Work],
) -> Callable[..., dict[str, float]]:
    def job(device: str, model: str, precision: str, **options: Any) -> dict[str, float]:
        if precision == "count":
            loaded = parakeet.load(model, device, "paddle")
            return {"gflop": _gflop(work_of(loaded, **options))}
        began = time.perf_counter()
        loaded = parakeet.load(model, device, precision=precision)
        return {"load": time.perf_counter() - began} | measure(work_of(loaded, **options))

    return job


def _gflop(work: Work) -> float:
    """Of the convolutions and matrix products for one second of audio."""
    paddle, total = import_paddle(), 0

    def counted(function: Callable[..., Any], terms: Callable[[Any, Any], int]) -> Any:
        def call(x: Any, weight: Any, *rest: Any, **options: Any) -> Any:
            nonlocal total
            result = function(x, weight, *rest, **options)
            total += 2 * math.prod(result.shape) * terms(x, weight)
            return result

        return call

    functional, width = paddle.nn.functional, lambda x, _: x.shape[-1]
    with (
        mock.patch.object(
            functional, "conv2d", counted(functional.conv2d, lambda _, w: math.prod(w.shape[1:]))
        ),
        mock.patch.object(functional, "linear", counted(functional.linear, width)),
        mock.patch.object(paddle.Tensor, "__matmul__", counted(paddle.matmul, width)),
    ):
        work.run()
    return total / 1e9 / work.seconds


@_synthesis
def vocode(vocoder: Any, seconds: float, steps: int | None = None) -> Work:
    logs = np.random.default_rng(0).normal(-5, 1, (80, frames_in(seconds)))
    mel = vocoder.recipe.from_natural(logs)
    return Work(lambda: vocoder.vocode(mel, steps=steps), seconds)


@_synthesis
def infer(voice: Any, seconds: float) -> Work:
    ids = np.random.default_rng(0).integers(1, 30, frames_in(seconds) // FRAMES_PER_TOKEN)
    return Work(lambda: voice.infer(ids), voice.infer(ids).mel.shape[1] * HOP / RATE)


@_synthesis
def say(voice: Any, text: str, first_sound: bool = False) -> Work:
    def listen() -> None:
        chunks, samples = voice.stream(text, duration_noise_scale=0), 0
        while samples < 0.2 * RATE:
            samples += len(next(chunks).audio)

    if first_sound:
        return Work(listen, 1)
    chunks = voice.stream(text, duration_noise_scale=0)
    spoken = sum(len(chunk.audio) for chunk in chunks if chunk.audio.any())  # Piper adds no gaps
    return Work(lambda: voice.say(text, duration_noise_scale=0), spoken / RATE)


def alignment(device: str, function: str) -> Work:
    start_paddle(device, usable_cores())
    paddle, (batch, tokens, frames) = import_paddle(), SHAPE
    import parakeet.alignment

    durations = paddle.full([batch, tokens], frames / tokens)
    inputs = {
        "search_durations": (
            paddle.randn(SHAPE),
            *(paddle.full([batch], n, "int64") for n in (tokens, frames)),
        ),
        "generate_path": (durations, paddle.ones(SHAPE)),
        "expand": (paddle.randn([batch, 192, tokens]), durations),
    }[function]
    call = getattr(parakeet.alignment, function)
    return Work(lambda: call(*inputs).flatten()[0].item(), batch * frames * HOP / RATE)


def mel(device: str, seconds: float) -> Work:
    audio = np.random.default_rng(0).standard_normal(round(seconds * RATE), np.float32)
    recipe = MelRecipe()
    return Work(lambda: recipe.mel(audio), seconds)


def matrix_rate(device: str) -> dict[str, float]:
    """In float32 GFLOP/s: the better of Paddle's and, on a CPU, NumPy's."""
    start_paddle(device, usable_cores())
    size = 2048 if device == "cpu" else 8192
    array = np.ones((size, size), np.float32)
    tensor = import_paddle().to_tensor(array)
    products = [
        lambda: (tensor @ tensor)[0, 0].item(),
        *[lambda: array @ array] * (device == "cpu"),
    ]
    return {"gflops": max(2e-9 * size**3 / measure(Work(x, 1))["rtf"] for x in products)}


def step_gflop(device: str, kind: str, opts: list[str], seconds: float) -> dict[str, float]:
    """A backward pass counts as two forward ones."""
    start_paddle(device, usable_cores())
    from parakeet.models.registry import new_network
    from parakeet.training.settings import resolve_config
    from parakeet.training.tasks import new_task, tensors

    config = resolve_config(kind, None, opts, None, None)
    task = new_task(kind, config, new_network(kind, config))
    with import_paddle().no_grad():
        return {"gflop": 3 * _gflop(Work(lambda: task.losses(tensors(task.probe()), 1), seconds))}


if __name__ == "__main__":
    jobs = {"vocode": vocode, "infer": infer, "say": say}
    serve(jobs | {job.__name__: job for job in (make, alignment, mel, matrix_rate, step_gflop)})
