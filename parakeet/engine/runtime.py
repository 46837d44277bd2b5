"""Decides how a network runs."""

import importlib.util
import logging
from dataclasses import dataclass, replace

from parakeet.engine.compiled import compiled_runner
from parakeet.engine.devices import choose_device, usable_cores
from parakeet.engine.eager import EagerRunner
from parakeet.engine.tracing import CompileError
from parakeet.errors import ParakeetError
from parakeet.models.interface import Graph, Runner
from parakeet.models.registry import Model

log = logging.getLogger(__name__)

MAX_LANES = 4  # each holds an input, and more would only wait for the interpreter


def can_compile() -> bool:
    """False on Pythons and platforms for which the two tools have no wheels."""
    return all(importlib.util.find_spec(name) for name in ("openvino", "paddle2onnx"))


@dataclass(frozen=True)
class Runtime:
    """A user's choices, checked."""

    device: str
    compile: bool
    exact: bool
    threads: int
    lanes: int = 1  # calls that a compiled graph runs side by side, sharing out the threads

    @classmethod
    def choose(cls, device: str, engine: str, precision: str, threads: int | None) -> "Runtime":
        if engine not in ("auto", "paddle"):
            raise ParakeetError(f"the engine {engine!r} is neither auto nor paddle")
        if precision not in ("auto", "fp32"):
            raise ParakeetError(f"the precision {precision!r} is neither auto nor fp32")
        if threads is not None and threads < 1:
            raise ParakeetError(f"threads is {threads}; it must be at least 1")
        device = choose_device(device)
        compile = engine == "auto" and device == "cpu" and can_compile()
        return cls(device, compile, precision == "fp32", threads or usable_cores())

    def for_many(self) -> "Runtime":
        """For short inputs, whose small operations would leave a second thread waiting."""
        lanes = max(n for n in range(1, MAX_LANES + 1) if self.threads % n == 0)
        return replace(self, lanes=lanes) if self.compile else self

    def runner(self, model: Model, graph: Graph) -> Runner:
        if self.compile:
            try:
                return compiled_runner(model, graph, self.exact, self.threads, self.lanes)
            except CompileError as error:
                log.warning("%s did not compile (%s); it runs on Paddle", model.source, error)
        return EagerRunner(model, graph.method, self.device, self.threads)
