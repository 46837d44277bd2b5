"""Piper's voices: published `.onnx` files, training `.ckpt` files, and the config beside them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.checkpoints.renaming import expecting, rename
from parakeet.checkpoints.symbols import piper_text
from parakeet.checkpoints.vits_weights import PIPER, vits_sizes, vits_weights
from parakeet.engine import PRODUCER
from parakeet.errors import ParakeetError
from parakeet.models.config import speaker_names
from parakeet.models.registry import Model
from parakeet.models.vits.config import VITSConfig
from parakeet.storage import read_json
from parakeet.yaml_file import parse_yaml


def import_onnx(path: Path) -> Model:
    """The graph is never run: it only says which tensor is which, and strides and dilations."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        content = onnx.ModelProto.FromString(np.memmap(path, mode="r").data)
    except (DecodeError, ValueError):
        raise ParakeetError(f"{path} is cut off, damaged or not ONNX") from None
    if content.producer_name == PRODUCER:
        raise ParakeetError(f"{path} was exported for other programs; name its checkpoint instead")
    graph, settings = (
        content.graph,
        _settings(path, Path(f"{path}.json"), path.with_suffix(".json")),
    )
    if any(tensor.external_data for tensor in graph.initializer):
        raise ParakeetError(f"{path} keeps its weights in other files, which Piper's voices do not")

    with expecting("Piper voice", path):
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        tensors = {n: x for n, x in stored.items() if re.match(r"(enc_p|dp|flow|dec|emb_g)\.", n)}
        geometry = {}
        # The export dropped some names. Each such tensor is found by the node that uses it.
        for node in graph.node:
            inputs = list(node.input)
            if node.op_type == "Identity" and inputs[0] in stored:  # equal tensors are stored once
                stored[node.output[0]] = stored[inputs[0]]
                if re.match(r"(enc_p|dp|flow|dec)\.", node.output[0]):
                    tensors[node.output[0]] = stored[inputs[0]]
            elif node.op_type.startswith("Conv") and inputs[-1].endswith(".bias"):
                layer = inputs[-1].removesuffix(".bias")
                tensors[f"{layer}.weight"] = stored[inputs[1]]
                geometry[layer] = {item.name: item.ints[0] for item in node.attribute if item.ints}
            elif node.op_type == "Gather" and inputs[1] == "input":
                tensors["enc_p.emb.weight"] = stored[inputs[0]]
            elif node.op_type == "Exp" and inputs[0] in stored:
                tensors["dp.flows.0.logs"] = -stored[inputs[0]]

        def series(pattern: str, attribute: str) -> list[int]:
            return [x[attribute] for name, x in geometry.items() if re.fullmatch(pattern, name)]

        factors = series(r"dec\.ups\.\d+", "strides")
        blocks = len(series(r"dec\.resblocks\.\d+\.convs1?\.0", "dilations")) // len(factors)
        dilations = [
            series(rf"dec\.resblocks\.{i}\.convs1?\.\d+", "dilations") for i in range(blocks)
        ]
        return _model(path, tensors, settings, factors, dilations, {})


def import_ckpt(path: Path) -> Model:
    from parakeet.checkpoints.torch_files import read_torch

    saved = read_torch(path)
    with expecting("Piper training checkpoint", path):
        # Later versions add helpers of their own, such as a third kind of discriminator.
        tensors = {n: x for n, x in saved["state_dict"].items() if re.match(r"model_[gd]\.", n)}
        given = saved["hyper_parameters"]
        factors, dilations = (
            parse_yaml(str(given[key]).translate(str.maketrans("()", "[]")), path)
            for key in ("upsample_rates", "resblock_dilation_sizes")
        )
        names = {"n_fft": "filter_length", "win_length": "win_length", "n_mels": "mel_channels"}
        names |= {"fmin": "mel_fmin", "fmax": "mel_fmax"}
        recipe = {ours: given[theirs] for ours, theirs in names.items() if given.get(theirs)}
        # Piper's trainer writes to lightning_logs/version_N/checkpoints/, below its config.
        folders = path.absolute().parents[:4]
        settings = _settings(path, Path(f"{path}.json"), *(f / "config.json" for f in folders))
        return _model(path, tensors, settings, list(map(int, factors)), dilations, recipe)


def _settings(path: Path, *places: Path) -> dict[str, Any]:
    for place in places:
        if place.is_file():
            return read_json(place)
    raise ParakeetError(
        f"{path} needs Piper's config, {places[0].name} or {places[1].name}, beside it"
    )


def _model(
    path: Path,
    tensors: dict[str, np.ndarray],
    settings: dict[str, Any],
    factors: list[int],
    dilations: list[list[int]],
    recipe: dict[str, Any],
) -> Model:
    text, language = piper_text(settings, path)
    weights = vits_weights(rename(tensors, PIPER))
    values: dict[str, Any] = vits_sizes(weights)
    values["model"] |= {
        "upsample_factors": factors,
        "block_dilations": dilations,
        "speakers": speaker_names(
            settings.get("speaker_id_map") or {}, len(weights.get("speakers.weight", ()))
        ),
    }
    rate, usual = settings["audio"]["sample_rate"], settings.get("inference", {})
    values["data"] = {"sample_rate": rate, "fmax": rate / 2, "language": language} | recipe
    values["data"]["hop_length"] = int(np.prod(factors))
    values["synthesis"] = {
        "noise_scale": usual.get("noise_scale", 0.667),
        "duration_noise_scale": usual.get("noise_w", 0.8),
        "length_scale": usual.get("length_scale", 1.0),
        "speaker": settings.get("default_speaker_id", 0),
    }
    return Model("vits", VITSConfig.checked(values | {"text": text}, path), weights, str(path))


def piper_settings(config: VITSConfig) -> dict[str, Any]:
    """The `.onnx.json` with which Piper gives a voice the ids that it was trained on."""
    text, usual, speakers = config.text, config.synthesis, config.model.speakers
    table: dict[str, Any] = dict(text.symbols)
    if text.input == "characters" and text.lowercase is not False:
        table = {symbol.upper(): ids for symbol, ids in table.items()} | table
    marks = zip("_^$", (text.blank_id, text.start_id, text.end_id), strict=True)
    return {
        "audio": {"sample_rate": config.data.sample_rate},
        "espeak": {"voice": config.data.language},
        "phoneme_type": "espeak" if text.input == "phonemes" else "text",
        "inference": {
            "noise_scale": usual.noise_scale,
            "length_scale": usual.length_scale,
            "noise_w": usual.duration_noise_scale,
        },
        "phoneme_map": text.phoneme_map,
        "phoneme_id_map": {
            symbol: ids
            for symbol, ids in table.items()
            if len(symbol) == 1 or symbol in text.vowel_clusters
        }
        | {mark: [] if index is None else [index] for mark, index in marks},
        "vowel_clusters": [list(cluster) for cluster in text.vowel_clusters],
        "num_symbols": config.model.n_symbols,
        "num_speakers": max(len(speakers), 1),
        "speaker_id_map": {name: index for index, name in enumerate(speakers)},
        "default_speaker_id": usual.speaker,
        "hop_length": config.data.hop_length,
    }
