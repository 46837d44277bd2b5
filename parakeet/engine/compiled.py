"""Compiles a network for this CPU with OpenVINO, checks the result, and caches it."""

import contextlib
import functools
import importlib.metadata
import logging
import sys
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.engine.tracing import CompileError, trace
from parakeet.models.interface import Graph
from parakeet.models.registry import Model
from parakeet.storage import cache_folder, caching, code_version, fingerprint, replacing

log = logging.getLogger(__name__)

CACHE_BYTES = 2 * 2**30
PRECISION_NAMES = {"f32": "float32", "bf16": "bfloat16"}


class CompiledRunner:
    compiled = True

    def __init__(self, build: Callable[[], Any], precision: str, lanes: int) -> None:
        """`build` gives the program. It runs on a thread, so that a model's graphs load at once."""
        self.description = f"compiled for the CPU, {PRECISION_NAMES[precision]}"
        self._build = build  # it holds the mapped file that the program reads its weights from

        def requests() -> SimpleQueue[Any]:
            program, idle = build(), SimpleQueue[Any]()
            for _ in range(lanes):
                idle.put(program.create_infer_request())
            return idle

        builder = ThreadPoolExecutor(1)
        self._idle = builder.submit(requests)
        builder.shutdown(wait=False)

    def __call__(self, *inputs: np.ndarray) -> Array:
        request = (idle := self._idle.result()).get()
        try:
            return request.infer(list(map(np.ascontiguousarray, inputs)))[0]
        finally:
            idle.put(request)


def compiled_runner(
    model: Model, graph: Graph, exact: bool, threads: int, lanes: int
) -> CompiledRunner:
    """Uses bfloat16 if the processor has it, `exact` is not set, and the probe sounds the same."""
    core = _openvino().Core()
    has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    precisions = ["bf16", "f32"] if has_bfloat16 and graph.alike and not exact else ["f32"]
    key = _cache_key(core, model, graph, precisions)
    folder = cache_folder("compiled")

    def settings(precision: str) -> dict[str, object]:
        return {
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": lanes,
            "ENABLE_CPU_PINNING": False,  # or two commands would fight over the same cores
        }

    for path in folder.glob(f"{key}.*"):
        try:
            blob = np.memmap(path, mode="c")
        except (OSError, ValueError):  # another user's, just dropped by another command, or empty
            continue
        precision = path.suffixes[0][1:]
        if path.name == _file_name(key, precision, blob):
            with contextlib.suppress(OSError):
                path.touch()
            mapped = _openvino().Tensor(blob, shared_memory=True)
            load = functools.partial(core.import_model, mapped, "CPU", settings(precision))
            return CompiledRunner(load, precision, lanes)

    log.warning(
        "compiling %s (%s) for this processor; later runs skip this", model.source, graph.method
    )
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        onnx, expected = trace(model, graph, Path(scratch), threads)
        for precision in precisions:
            try:
                arguments = (core.read_model(onnx), "CPU", settings(precision))
                build = functools.cache(functools.partial(core.compile_model, *arguments))
                runner = CompiledRunner(build, precision, lanes)
                output = runner(*graph.probe())
            except RuntimeError as error:
                raise CompileError(" ".join(str(error).split())) from error
            if (graph.alike if graph.alike and precision != "f32" else _equal)(output, expected):
                made = build().export_model().getvalue()
                with caching():
                    _store(folder / _file_name(key, precision, made), made)
                return runner
    raise CompileError("the compiled copy disagrees with Paddle")


@functools.cache
def _openvino() -> ModuleType:
    """OpenVINO without its conversion tools, which report to their makers when imported."""
    tools = "openvino.tools.ovc"
    blocked = tools not in sys.modules
    if blocked:
        sys.modules[tools] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if blocked:
            del sys.modules[tools]
    return openvino


def _equal(output: Array, expected: Array) -> bool:
    return bool(np.linalg.norm(output - expected) <= 1e-4 * np.linalg.norm(expected))


def _cache_key(core: Any, model: Model, graph: Graph, precisions: list[str]) -> str:
    return fingerprint(
        code_version("engine", "models", "modules"),
        model.digest,
        model.config.model,
        model.config.data.recipe,
        graph.method,
        precisions,
        _openvino().__version__,
        importlib.metadata.version("paddle2onnx"),
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
    )


def _file_name(key: str, precision: str, blob: Any) -> str:
    """Carries a checksum, because OpenVINO would run a damaged file."""
    return f"{key}.{precision}.{zlib.crc32(blob):08x}"


def _store(path: Path, blob: bytes) -> None:
    """Makes room by dropping what was used longest ago: every checkpoint of a run adds a file."""
    room = CACHE_BYTES - len(blob)
    with contextlib.suppress(FileNotFoundError):  # another command is doing the same
        for other in sorted(path.parent.glob("[!.]*"), key=lambda file: -file.stat().st_mtime):
            room -= other.stat().st_size
            if room < 0:
                other.unlink()
    with replacing(path) as partial:
        partial.write_bytes(blob)
