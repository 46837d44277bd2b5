"""Imports Coqui TTS's checkpoints: a weights file with its `config.json` beside it."""

import pkgutil
from pathlib import Path

from parakeet.checkpoints.coqui_settings import Release
from parakeet.checkpoints.renaming import expecting
from parakeet.checkpoints.torch_files import read_torch
from parakeet.errors import ParakeetError
from parakeet.models.registry import Model, config_class
from parakeet.storage import read_json

# Coqui's name for each model -> ours. The module `coqui_<their name>` has its `convert`.
KINDS = {"vits": "vits", "glow_tts": "glow-tts", "align_tts": "align-tts", "wavegrad": "wavegrad"}


def import_coqui(path: Path) -> Model:
    file = path.with_name("config.json")
    if not file.is_file():
        raise ParakeetError(f"{path} needs the config.json that it was published with, beside it")
    settings = read_json(file)
    given = str(settings.get("model") or settings.get("generator_model"))
    if (name := given.lower()) not in KINDS:
        raise ParakeetError(
            f"{path} is Coqui's {given!r} model; of its models, {', '.join(KINDS)} are read"
        )
    convert = pkgutil.resolve_name(f"parakeet.checkpoints.coqui_{name}:convert")
    with expecting(f"Coqui {name}", path):
        values, weights = convert(Release(path, settings), read_torch(path)["model"])
    return Model(KINDS[name], config_class(KINDS[name]).checked(values, path), weights, str(path))
