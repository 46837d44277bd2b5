"""Turns a network's method into ONNX.

This runs as a process of its own: tracing switches all of Paddle to static mode, the converter
prints from C++, and the memory of both is better handed back before synthesis.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from parakeet.audio.signal import Array
from parakeet.engine.devices import import_paddle, start_paddle
from parakeet.errors import ParakeetError
from parakeet.models.interface import Graph
from parakeet.models.registry import Model, config_class, packed
from parakeet.processes import python_command

REFUSED = 3


class CompileError(Exception):
    """The tools could not make a faithful copy of a sound model."""


def trace(model: Model, graph: Graph, folder: Path, threads: int) -> tuple[Path, Array]:
    """Returns an ONNX file in `folder`, and what Paddle itself makes of the graph's probe."""
    job = {
        "kind": model.kind,
        "config": model.config.model_dump(),
        "source": model.source,
        "method": graph.method,
        "shapes": graph.shapes,
        "threads": threads,
    }
    (folder / "job.json").write_text(json.dumps(job))
    (folder / "weights").write_bytes(packed(model.weights))
    np.savez(folder / "probe.npz", *graph.probe())
    child = subprocess.run(python_command(f"{__name__}:work", folder), capture_output=True)
    if child.returncode == REFUSED:
        raise ParakeetError(json.loads((folder / "refusal.json").read_text()))
    if child.returncode or not (folder / "graph.onnx").exists():
        said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CompileError(f"tracing ended with status {child.returncode}: {said.strip()}")
    return folder / "graph.onnx", np.load(folder / "expected.npy")


def work(arguments: list[str]) -> None:
    folder = Path(*arguments)
    job = json.loads((folder / "job.json").read_text())
    config = config_class(job["kind"]).model_validate(job["config"])
    weights = safetensors.numpy.load_file(folder / "weights")
    start_paddle("cpu", job["threads"])
    paddle = import_paddle()
    try:
        network = Model(job["kind"], config, weights, job["source"]).network()
    except ParakeetError as error:
        (folder / "refusal.json").write_text(json.dumps(str(error)))
        sys.exit(REFUSED)
    network.eval()
    with paddle.no_grad():
        probe = [paddle.to_tensor(array) for array in np.load(folder / "probe.npz").values()]
        first, *_ = paddle.utils.flatten(getattr(network, job["method"])(*probe))
        np.save(folder / "expected.npy", first.numpy())
    specs = [
        paddle.static.InputSpec(shape, x.dtype)
        for shape, x in zip(job["shapes"], probe, strict=True)
    ]
    _export(network, job["method"], specs, folder)


def _export(network: Any, method: str, specs: list[Any], folder: Path) -> None:
    import paddle
    import paddle2onnx

    @paddle.jit.not_to_static  # plain tracing: Python's loops unroll, and no source is rewritten
    def call(*inputs: paddle.Tensor) -> paddle.Tensor:
        return getattr(network, method)(*inputs)

    class Traced(paddle.nn.Layer):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, inputs: list[paddle.Tensor]) -> paddle.Tensor:
            return call(*inputs)

    traced = paddle.jit.to_static(Traced(), input_spec=[specs], full_graph=True)
    paddle.jit.save(traced, str(folder / "graph"), skip_prune_program=True)  # keeps unused inputs
    paddle2onnx.export(
        *(str(folder / f"graph.{suffix}") for suffix in ("json", "pdiparams", "onnx")),
        opset_version=17,
        enable_onnx_checker=False,
        optimize_tool=None,  # the default one would pip-install packages behind the user's back
    )
