"""The work of the `export` command. docs/export.md describes each kind of file."""

import json
import logging
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from parakeet.audio.probe import probe_audio
from parakeet.checkpoints.format import check_new_path
from parakeet.checkpoints.piper import piper_settings
from parakeet.checkpoints.sources import Source, open_model
from parakeet.engine import onnx_files
from parakeet.engine.onnx_files import Shapes
from parakeet.engine.runtime import Runtime, can_compile
from parakeet.engine.tracing import CompileError, trace
from parakeet.errors import ParakeetError
from parakeet.models.aligner.features import features
from parakeet.models.interface import Graph
from parakeet.models.registry import Model
from parakeet.models.vits.config import VITSConfig
from parakeet.models.wavegrad.schedule import choose_betas, steps_of
from parakeet.storage import replacing
from parakeet.synthesis.loading import start

log = logging.getLogger(__name__)

CHECKED_LENGTHS = (5, 18)  # in frames or tokens
TOLERANCE = 1e-3  # of an output's size
MAX_PARAMETERS = 5 * 10**8  # one ONNX file holds 2 GiB

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """What an exported file takes and gives."""

    method: str
    inputs: Shapes
    outputs: Shapes
    case: Callable[[int], tuple[Arrays, np.ndarray]]  # at a length: inputs, and the first output
    lines: np.ndarray | None = None  # a schedule, if `method` is one step of a sampler


def export(source: Source, output: Path) -> Iterator[Path]:
    """Writes nothing unless ONNX Runtime gives what Paddle does."""
    check_new_path(output, ".onnx")
    if not can_compile():
        raise ParakeetError("export needs paddle2onnx, which has no build past Python 3.12")
    model = open_model(source).without_scaffold()
    if not 0 < sum(weight.size for weight in model.weights.values()) < MAX_PARAMETERS:
        raise ParakeetError(f"{model.source} has no network, or one too large for an ONNX file")
    beside = _piper_config(model, output)
    log.info("exporting %s, and checking the result in ONNX Runtime", model.source)
    runtime = Runtime.choose("cpu", "paddle", "fp32", None)
    layout = LAYOUTS.get(model.kind, _voice)(start(model, runtime))
    content = _content(model, layout, runtime.threads)

    run = onnx_files.session(content)
    for inputs, expected in map(layout.case, CHECKED_LENGTHS):
        found = run(inputs)[0].squeeze()
        error = np.linalg.norm(found - expected) if found.shape == expected.shape else np.inf
        if not error <= TOLERANCE * np.linalg.norm(expected):
            raise ParakeetError(f"the export of {model.source} disagrees with Paddle")
    for path, data in (beside | {output: content}).items():
        with replacing(path) as partial:
            partial.write_bytes(data)
        yield path


def _piper_config(model: Model, output: Path) -> dict[Path, bytes]:
    config = model.config
    if not isinstance(config, VITSConfig) or config.model.d_vectors:
        return {}
    check_new_path(path := Path(f"{output}.json"), ".json")
    text = config.text
    if text.replacements or text.punctuation == "typed" or not (text.stress and text.decompose):
        log.warning(
            "%s has rules for text that Piper lacks, so it may read otherwise", model.source
        )
    return {path: json.dumps(piper_settings(config), indent=2).encode()}


def _content(model: Model, layout: Layout, threads: int) -> bytes:
    probe = tuple(layout.case(12)[0].values())
    shapes = [[None if isinstance(n, str) else n for n in x] for x in layout.inputs.values()]
    if layout.lines is not None:
        (mel, noise), row = probe, [1, None]
        probe, shapes = (noise[:1], layout.lines[0], noise[:1], mel), [row, [4], row, shapes[0]]
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        graph = Graph(layout.method, tuple(map(tuple, shapes)), lambda: probe)
        try:
            traced = onnx.load(trace(model, graph, Path(scratch), threads)[0])
        except CompileError as error:
            raise ParakeetError(f"{model.source} could not be exported: {error}") from None
    onnx_files.prune(traced.graph)
    if layout.lines is not None:
        onnx_files.repeat_step(traced.graph, layout.lines)
    onnx_files.name_ports(traced.graph, layout.inputs, layout.outputs)
    settings = model.config.model_dump(mode="json")
    facts = {"recipe": model.config.data.recipe.model_dump(mode="json"), "config": settings}
    if "text" in settings:
        facts |= {"symbols": settings["text"]["symbols"], "speakers": settings["model"]["speakers"]}
    metadata = {key: json.dumps(value) for key, value in facts.items()}
    return onnx_files.serialize(traced, {"model": model.kind} | metadata)


def _mel(loaded: Any, frames: int) -> np.ndarray:
    audio = probe_audio(frames * loaded.hop_length, loaded.sample_rate)
    return loaded.recipe.mel(audio)[:, :frames]


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _waveflow(vocoder: Any) -> Layout:
    def case(frames: int) -> tuple[Arrays, np.ndarray]:
        mel = _mel(vocoder, vocoder.config.whole_blocks(frames))
        noise = _noise(1, mel.shape[1] * vocoder.hop_length)
        return {"noise": noise, "mel": mel[None]}, vocoder.vocode(mel, noise=noise[0])

    inputs: Shapes = {"noise": (1, "samples"), "mel": (1, vocoder.recipe.n_mels, "frames")}
    return Layout("inverse", inputs, {"audio": (1, "samples")}, case)


def _wavegrad(vocoder: Any) -> Layout:
    steps = steps_of(choose_betas(None, vocoder.config.synthesis.betas))

    def case(frames: int) -> tuple[Arrays, np.ndarray]:
        mel, noise = _mel(vocoder, frames), _noise(len(steps), frames * vocoder.hop_length)
        return {"mel": mel[None], "noise": noise}, vocoder.vocode(mel, noise=noise)

    inputs: Shapes = {"mel": (1, vocoder.recipe.n_mels, "frames"), "noise": (len(steps), "samples")}
    lines = np.array([astuple(step) for step in steps], np.float32)
    return Layout("refine", inputs, {"audio": (1, "samples")}, case, lines)


def _aligner(aligner: Any) -> Layout:
    cepstra = aligner.config.model.n_cepstra

    def case(frames: int) -> tuple[Arrays, np.ndarray]:
        heard = features(_mel(aligner, frames), cepstra)[None]
        return {"features": heard}, aligner._sampler.densities(heard)[0]

    inputs: Shapes = {"features": (1, 3 * cepstra, "frames")}
    return Layout("forward", inputs, {"log_densities": (1, "states", "frames")}, case)


def _voice(voice: Any) -> Layout:
    network, speaker = voice.config.model, {}
    if network.d_vectors:
        speaker = {"d_vector": _noise(1, network.speaker_channels)}
    elif len(network.speakers) > 1:
        speaker = {"sid": np.array([len(network.speakers) - 1])}
    chosen = network.speakers[-1] if "sid" in speaker else speaker.get("d_vector")

    def case(tokens: int) -> tuple[Arrays, np.ndarray]:
        ids = np.random.default_rng(0).integers(min(network.n_symbols, 64), size=tokens)
        scales = np.array([0, voice.config.synthesis.length_scale, 0], np.float32)
        inputs = {"input": ids[None], "input_lengths": np.array([tokens]), "scales": scales}
        made = voice.infer(ids, chosen, noise_scale=0, duration_noise_scale=0, max_frames=10**9)
        return inputs | speaker, made.audio if made.mel is None else made.mel

    inputs: Shapes = {"input": (1, "tokens"), "input_lengths": (1,), "scales": (3,)}
    inputs = {**inputs, **{name: array.shape for name, array in speaker.items()}}
    first: Shapes = (
        {"mel": (1, voice.recipe.n_mels, "frames")}
        if voice.vocoder
        else {"output": (1, 1, 1, "samples")}
    )
    return Layout("synthesize", inputs, {**first, "durations": ("tokens",)}, case)


LAYOUTS = {"waveflow": _waveflow, "wavegrad": _wavegrad, "aligner": _aligner}
