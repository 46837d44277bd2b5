"""Our checkpoint: one safetensors file that says everything. docs/format.md describes it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError
from parakeet.models.registry import TRAINABLE, Model, config_class, packed
from parakeet.storage import replacing

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
STATE = "training/"


@dataclass(frozen=True)
class Checkpoint:
    """A model and, in a run folder, what the trainer needs to go on."""

    model: Model
    progress: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)


def check_new_path(path: Path, suffix: str = SUFFIX) -> None:
    if path.suffix != suffix:
        raise ParakeetError(f"the output {path} must end in {suffix}")
    if path.exists():
        raise ParakeetError(f"{path} exists already; remove it or choose another name")


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    model = checkpoint.model
    tensors = model.weights | {STATE + name: array for name, array in checkpoint.state.items()}
    metadata = {
        "format": "parakeet",
        "format_version": str(FORMAT_VERSION),
        "model": model.kind,
        "config": model.config.model_dump_json(),
        "progress": json.dumps(checkpoint.progress),
    }
    with replacing(path) as partial:
        partial.write_bytes(packed(tensors, metadata))


def read_checkpoint(path: Path, with_state: bool = False) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            kind = _kind(metadata, path)
            config = config_class(kind).checked(json.loads(metadata["config"]), path)
            progress = dict(json.loads(metadata["progress"]))
            weights, state = {}, {}
            for name in file.offset_keys():
                if not name.startswith(STATE):
                    weights[name] = file.get_tensor(name).astype(np.float32, copy=False)
                elif with_state:
                    state[name.removeprefix(STATE)] = file.get_tensor(name)
    except ParakeetError:
        raise
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror or error}") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ParakeetError(f"{path} is cut off or damaged: {error}") from None
    return Checkpoint(Model(kind, config, weights, str(path)), progress, state)


def read_model(path: Path) -> Model:
    return read_checkpoint(path).model


def _kind(metadata: dict[str, str], path: Path) -> str:
    if metadata.get("format") != "parakeet":
        raise ParakeetError(f"{path} is a safetensors file, but not a checkpoint of Parakeet's")
    if (version := int(metadata["format_version"])) > FORMAT_VERSION:
        raise ParakeetError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "Parakeet reads; upgrade Parakeet"
        )
    if (kind := metadata["model"]) not in TRAINABLE:
        raise ParakeetError(f"{path} holds a {kind!r} model, unknown here; upgrade Parakeet")
    return kind
