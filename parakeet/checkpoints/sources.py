"""From whatever a user calls a model (a name, a file, a folder, a zip) to that model."""

import contextlib
import dataclasses
import difflib
import os
import pkgutil
import re
import tempfile
import zipfile
from pathlib import Path

from parakeet.audio.files import find_files
from parakeet.audio.mel import MelRecipe
from parakeet.checkpoints import format
from parakeet.checkpoints.catalogue import CATALOGUE, find_entry
from parakeet.engine.devices import import_paddle
from parakeet.errors import ParakeetError, listing
from parakeet.models.registry import Model, config_class
from parakeet.storage import caching, code_version, fingerprint

Source = str | os.PathLike[str]

MAX_ARCHIVE_BYTES, MAX_ARCHIVE_FILES = 8 * 2**30, 10_000
MAX_FILE_BYTES = 16 * 2**30  # the most parameters that may be trained, with their state
# By name, so that opening one kind of file does not import the readers of the others.
READERS = {
    format.SUFFIX: "format:read_model",
    ".pdparams": "paddlespeech:import_waveflow",
    ".onnx": "piper:import_onnx",
    ".ckpt": "piper:import_ckpt",
    ".pth": "coqui:import_coqui",
    ".pth.tar": "coqui:import_coqui",
}
# Coqui's releases have other torch files beside the model, and its runs a copy of the best.
NOT_MODELS = r"speakers?(_ids)?\.|language_ids|model_se\.|best_model_\d"


def open_model(source: Source) -> Model:
    """A path that holds a checkpoint wins over a catalogue name."""
    name = os.fspath(source)
    if not name:
        raise ParakeetError("the model's name is empty; `parakeet models` lists the catalogue")
    path = Path(os.path.expanduser(name))
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in READERS)):
        if file := _checkpoint_at(candidate):
            return _read(file)
    if entry := find_entry(name):
        file = entry.fetch()
        if file and not entry.file:
            return _read_download(file, name)
        model = _read(file) if file else Model(name, config_class(name)(), {})
        return dataclasses.replace(model, source=name)
    kinds = ", ".join([*READERS, ".zip"])
    if path.is_dir():
        raise ParakeetError(f"the folder {path} holds no checkpoint ({kinds})")
    if path.exists():
        raise ParakeetError(f"{path} is not a kind of checkpoint that Parakeet reads ({kinds})")
    nearest = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, CATALOGUE, 1))
    raise ParakeetError(
        f"{name} is neither a file nor in the catalogue, which `parakeet models` lists.{nearest}"
    )


def open_recipe(source: Source) -> MelRecipe:
    """A model's mel recipe. Coqui's `config.json` has one without any weights."""
    if not os.fspath(source).lower().endswith(".json"):
        return open_model(source).config.data.recipe
    from parakeet.checkpoints.coqui_settings import read_recipe  # as the readers, on demand

    return read_recipe(Path(source))


def convert(source: Source, output: Path) -> None:
    """Writes any model as one checkpoint of ours, without training state."""
    format.check_new_path(output)
    model = open_model(source)
    if not model.weights:
        raise ParakeetError(f"{model.source} has no weights to convert")
    import_paddle()
    model.network()  # refuses tensors that do not fit
    format.write_checkpoint(output, format.Checkpoint(model))


def step_of(path: Path) -> int:
    """The step in a checkpoint's file name, or -1."""
    match = re.search(r"(?:^step-|step=|^checkpoint_)([0-9]+)\.", path.name)
    return int(match[1]) if match else -1


def _checkpoint_at(path: Path) -> Path | None:
    """The file itself, or a folder's latest checkpoint."""
    if not os.path.isdir(path):
        return (
            path
            if os.path.isfile(path) and path.name.lower().endswith((*READERS, ".zip"))
            else None
        )
    files = [file for file in find_files(path, READERS) if not re.match(NOT_MODELS, file.name)]
    steps = [file for file in files if step_of(file) >= 0]
    if steps and len({file.parent for file in steps}) == 1:
        return max(steps, key=step_of)
    if len(files) > 1:
        heading = f"{path} holds several checkpoints; name one, or one run's folder"
        raise ParakeetError(listing(heading, [str(file) for file in files]))
    return files[0] if files else None


def _read_download(file: Path, name: str) -> Model:
    """Keeps a converted copy beside it, which opens several times as fast."""
    copy = file.with_name(f".{file.name}.converted")
    originals = [path.stat() for path in (file, Path(f"{file}.json")) if path.exists()]
    origin = [(status.st_size, status.st_mtime_ns) for status in originals]

    def seal(model: Model) -> dict[str, str]:
        code = code_version("checkpoints", "models")
        return {"seal": fingerprint(origin, code, model.config.model_dump_json(), model.digest)}

    with contextlib.suppress(ParakeetError):  # absent or damaged
        kept = format.read_checkpoint(copy)
        if kept.progress == seal(model := dataclasses.replace(kept.model, source=name)):
            return model
    model = dataclasses.replace(_read(file), source=name)
    with caching():
        format.write_checkpoint(copy, format.Checkpoint(model, seal(model)))
    return model


def _read(file: Path) -> Model:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ParakeetError(
            f"{file} is larger than {MAX_FILE_BYTES >> 30} GiB, the limit for a model"
        )
    for suffix, reader in READERS.items():
        if file.name.lower().endswith(suffix):
            return pkgutil.resolve_name(f"parakeet.checkpoints.{reader}")(file)
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        try:
            _unpack(file, scratch)
            if not (inner := _checkpoint_at(Path(scratch))):
                raise ParakeetError(f"{file} holds no checkpoint ({', '.join(READERS)})")
            return dataclasses.replace(_read(inner), source=str(file))
        except ParakeetError as error:
            raise ParakeetError(str(error).replace(scratch, str(file))) from None


def _unpack(file: Path, folder: str) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GiB")
            if len(archive.infolist()) > MAX_ARCHIVE_FILES:
                raise ValueError(f"it holds more than {MAX_ARCHIVE_FILES:,} files")
            archive.extractall(folder)  # which keeps every member inside the folder
    except Exception as error:  # each compression method has errors of its own
        raise ParakeetError(f"cannot unpack {file}, which may be cut off: {error}") from None
