"""Reads a pickle of plain data without running anything that it names."""

import mmap
import os
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from parakeet.errors import ParakeetError

Builders = Mapping[str, Callable[..., object]]


@dataclass(frozen=True)
class Placeholder:
    """All that is left of something that is not plain data: the name that the file gave it."""

    name: str


class Foreign:
    """Stands in for a class or function while a pickle is read. It keeps only a mapping's items."""

    name = ""
    entries: dict[Any, Any]

    def __new__(cls, *_: object, **__: object) -> Self:
        self = super().__new__(cls)
        self.entries = {}
        return self

    def __setitem__(self, key: object, value: object) -> None:
        self.entries[key] = value

    def __call__(self, *_: object) -> "Foreign":
        return type(self)()

    def _ignore(self, _: object) -> None:
        pass

    __setstate__ = extend = append = add = _ignore


class _Type:
    """Stands in for `numpy.dtype`, whose own unpickling trusts the flags in the file."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class Array:
    """Stands in for `numpy.ndarray`. Its values can only be bytes that the file holds."""

    def __init__(self, *_: object) -> None:
        self.values: np.ndarray | Placeholder = np.zeros(0)
        self.objects: list[Any] = []

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.values = _from_buffer(data, kind, shape, "F" if fortran else "C")
        self.objects = data if isinstance(data, list) else []


def _from_buffer(
    data: bytes, kind: _Type, shape: tuple[int, ...], order: Any
) -> np.ndarray | Placeholder:
    if kind.dtype.kind not in "biuf":
        return Placeholder(f"an array of {kind.dtype}")
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


_PLAIN: Builders = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 spells bytes
    "__builtin__.bytes": lambda: b"",
    "numpy.dtype": _Type,
    "numpy.ndarray": Array,
    "numpy.core.multiarray._reconstruct": Array,
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind, (), "C"),
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class Unpickler(pickle.Unpickler):
    """Reads the pickle at a mapped file's position. A subclass may know more names."""

    builders = _PLAIN

    def __init__(self, file: mmap.mmap) -> None:
        super().__init__(file)
        self.file: Any = file

    def load(self) -> Any:
        # Python allocates whatever a length or a memo index asks for. This pass allocates nothing
        # that the file does not hold, and fails on a length that reaches past its end.
        start = self.file.tell()
        for opcode, index, _ in pickletools.genops(self.file):
            if opcode.name.endswith("PUT") and int(index or 0) > self.file.tell() - start:
                raise pickle.UnpicklingError(f"it has no object number {index}")
        self.file.seek(start)
        return super().load()

    def find_class(self, module: str, name: str) -> Any:
        known = self.builders.get(f"{module}.{name}".replace("numpy._core.", "numpy.core."))
        if known is None:
            return self.unknown(f"{module}.{name}")
        # A fresh function each time, so that a file cannot set attributes on the real thing.
        return lambda *arguments: known(*arguments)

    def unknown(self, name: str) -> type[Foreign]:
        raise ParakeetError(f"names {name}, which is not plain data; nothing was run")


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """The file's bytes, for as long as anything uses them. Failures in the block get its name."""
    try:
        with path.open("rb") as file:
            if not os.fstat(file.fileno()).st_size:
                raise ParakeetError(f"{path} is cut off: it is empty")
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror}") from None
    try:
        yield content
    except ParakeetError as error:
        raise ParakeetError(f"{path} {error}") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        cause = f"{error!s:.200}"
        raise ParakeetError(f"{path} is cut off, damaged or not a checkpoint: {cause}") from None


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays in a pickled dictionary. Its other entries are left out."""
    with mapped(path) as file:
        return _arrays(Unpickler(file).load())


def read_saved_dict(path: Path) -> dict[str, np.ndarray]:
    """As `read_arrays`, for a dictionary that `numpy.save` wrote."""
    with mapped(path) as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return _arrays(Unpickler(file).load().objects[0])


def _arrays(content: Any) -> dict[str, np.ndarray]:
    entries = {str(name): getattr(value, "values", value) for name, value in content.items()}
    for value in entries.values():
        if isinstance(value, Placeholder):
            raise pickle.UnpicklingError(f"it holds {value.name}")
    return {name: value for name, value in entries.items() if isinstance(value, np.ndarray)}
