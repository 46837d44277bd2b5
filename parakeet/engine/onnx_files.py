"""Finishes a traced graph as a file for other programs, and runs it as they would."""

import os
from collections.abc import Callable, Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from parakeet.engine import PRODUCER

Shapes = Mapping[str, tuple[int | str, ...]]  # by the tensors' names; a free axis has a name too


def name_ports(graph: onnx.GraphProto, inputs: Shapes, outputs: Shapes) -> None:
    names = {}
    for ports, shapes in ((graph.input, inputs), (graph.output, outputs)):
        for port, (name, shape) in zip(ports, shapes.items(), strict=True):
            names[port.name] = name
            port.CopyFrom(
                helper.make_tensor_value_info(name, port.type.tensor_type.elem_type, shape)
            )
    for node in graph.node:
        for tensors in (node.input, node.output):
            tensors[:] = [names.get(name, name) for name in tensors]


def prune(graph: onnx.GraphProto) -> None:
    """Drops the constants that paddle2onnx leaves unused; ONNX Runtime would warn of each."""
    needed = {port.name for port in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(graph.node[index].input)


def repeat_step(graph: onnx.GraphProto, lines: np.ndarray) -> None:
    """From a step of (noisy, line, draw, mel), a sampler of (mel, noise) that takes each line.

    `noise` is the start, then each draw. The last line adds none, so the start stands in for it.
    """
    step = onnx.GraphProto()
    step.CopyFrom(graph)
    mel = step.input.pop()
    constants = {"lines": lines, "first": np.array(0), "axis": np.array([1])}
    constants["later"] = np.roll(np.arange(len(lines)), -1)
    nodes = [
        helper.make_node("Unsqueeze", ["rows", "axis"], ["batches"]),
        helper.make_node("Gather", ["batches", "first"], ["start"]),
        helper.make_node("Gather", ["batches", "later"], ["draws"]),
        helper.make_node(
            "Scan", ["start", "lines", "draws"], ["last"], body=step, num_scan_inputs=2
        ),
    ]
    rows, last = (
        helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, None) for x in ("rows", "last")
    )
    # The step knows the mel by its traced name, which the graph's input will lose.
    nodes.insert(0, helper.make_node("Identity", ["given"], [mel.name]))
    mel.name = "given"
    stored = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph.CopyFrom(helper.make_graph(nodes, "sampler", [mel, rows], [last], stored))


def serialize(model: onnx.ModelProto, metadata: dict[str, str]) -> bytes:
    model.producer_name, model.producer_version = PRODUCER, ""
    helper.set_model_props(model, metadata)
    return model.SerializeToString()


def session(content: bytes) -> Callable[[dict[str, np.ndarray]], list[np.ndarray]]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    loaded = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return lambda inputs: loaded.run(None, inputs)
