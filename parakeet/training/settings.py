"""Builds a run's config from a file, `--opts` and a checkpoint, and says what changed."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from parakeet.audio.mel import MelRecipe
from parakeet.errors import ParakeetError, listing
from parakeet.models.config import Config
from parakeet.models.registry import Model, config_class
from parakeet.yaml_file import parse_yaml, read_yaml

log = logging.getLogger(__name__)

# Training fills these in, so a checkpoint knows them better than the file that it began with.
FROM_CORPUS = (
    "text.symbols",
    "model.n_symbols",
    "model.speakers",
    "model.speaker_channels",
    "model.phones",
)


def resolve_config(
    kind: str, file: Path | None, opts: Sequence[str], init: Model | None, resumed: Model | None
) -> Config:
    """Later wins: the file (without one, the resumed run), `init`'s network, then `opts`."""
    for model in filter(None, (init, resumed)):
        if model.kind != kind:
            raise ParakeetError(f"{model.source} is a {model.kind}, not a {kind}")
    if len(opts) % 2:
        raise ParakeetError(
            f"--opts takes pairs, as in `--opts training.lr 1e-3`, but got {' '.join(opts)}"
        )
    values = read_yaml(file) if file else resumed.config.model_dump() if resumed else {}
    for model in filter(None, (init, resumed)):
        for key, value in model.config.flat().items():
            if (model is init and _shapes_network(key, model)) or key in FROM_CORPUS:
                _set(values, key, value)
    if start := resumed or init:
        for key, value in start.config.flat().items():
            section, name = key.split(".")
            given = isinstance(values.get(section), dict) and name in values[section]
            if (section == "synthesis" or key == "data.language") and not given:
                _set(values, key, value)
    for key, text in zip(opts[::2], opts[1::2], strict=True):
        _set(values, key, parse_yaml(text, f"--opts {key}"))
    sources = [str(file)] * bool(file) + ["--opts"] * bool(opts)
    config = config_class(kind).checked(values, " with ".join(sources) or "the config")

    if start:
        changes = _changes(start.config, config)
        if resumed and (change := changes.get("training.optimizer")):
            raise ParakeetError(
                f"{change}, which cannot go on from the other's state; restore it, or pass the run "
                "as --init and choose a new --output"
            )
        if fixed := [text for key, text in changes.items() if _shapes_network(key, start)]:
            advice = "restore these or choose a new --output" if resumed else "leave these alone"
            heading = f"{start.source} has another network or mel recipe; {advice}"
            raise ParakeetError(listing(heading, fixed))
    return config


def report_changes(old: Config, new: Config, resuming: bool) -> None:
    changes = _changes(old, new)
    if resuming and changes:
        log.info("changed: %s", "; ".join(changes.values()))
    elif "data.language" in changes:
        log.warning("%s", changes["data.language"])


def _shapes_network(key: str, model: Model) -> bool:
    section, name = key.split(".")
    if section == "scaffold":  # its keys begin with the name of their part
        return name.partition("_")[0] in model.scaffold_parts
    return section in ("model", "text") or (section == "data" and name in MelRecipe.model_fields)


def _set(values: dict[str, Any], key: str, value: object) -> None:
    section, _, name = key.partition(".")
    if not name:
        values[section] = value
    elif isinstance(values.setdefault(section, {}), dict):  # if not, checking will say so
        values[section][name] = value


def _changes(old: Config, new: Config) -> dict[str, str]:
    before = old.flat()
    return {
        key: f"{key} was {before[key]} and is now {value}"
        for key, value in new.flat().items()
        if value != before[key]
    }
