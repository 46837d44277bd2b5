"""The cache folder, text files, and writing so that a crash leaves no half of a file."""

import functools
import hashlib
import json
import logging
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import platformdirs

from parakeet.errors import ParakeetError

log = logging.getLogger(__name__)

PARTIAL_FILES = ".*.partial"
MAX_CHARACTERS = 500_000_000  # in any text file


def cache_folder(name: str) -> Path:
    """A folder in the user's cache. All that it holds can be made or fetched again."""
    return Path(os.environ.get("PARAKEET_CACHE") or platformdirs.user_cache_dir("parakeet"), name)


@contextmanager
def caching() -> Iterator[None]:
    """Around a write to the cache. If it is read-only or full, the work goes on without it."""
    try:
        yield
    except (OSError, ParakeetError):
        _report_unwritable(cache_folder(""))


@functools.cache
def _report_unwritable(folder: Path) -> None:
    log.warning(
        "cannot write to the cache in %s, so work will be repeated; PARAKEET_CACHE moves it", folder
    )


def fingerprint(*parts: object) -> str:
    """A file name that changes whenever the `repr` of any part does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def code_version(*packages: str) -> str:
    """Changes with the source of those parts of Parakeet, so that what they cached is made anew."""
    content = hashlib.sha256()
    for package in packages:
        for source in sorted((Path(__file__).parent / package).rglob("*.py")):
            content.update(source.read_bytes())
    return content.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` once it is whole and on the disk."""
    partial = path.with_name(PARTIAL_FILES.replace("*", uuid.uuid4().hex))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ParakeetError(f"cannot write {path}: {error.strerror or error}") from error


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return read_limited(file, path)
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror}") from None


def read_limited(file: TextIO, name: object) -> str:
    try:
        text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ParakeetError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise ParakeetError(f"{name} has over {MAX_CHARACTERS:,} characters; cut it into parts")
    return text


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object, in which `//` comments are allowed: old Coqui configs have them."""
    text = re.sub(r'("(?:[^"\\]|\\.)*")|//.*', r"\1", read_text(path))
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ParakeetError(f"{path} is cut off or not JSON: {error}") from None
    if not isinstance(content, dict):
        raise ParakeetError(f"{path} must hold a JSON object")
    return content
