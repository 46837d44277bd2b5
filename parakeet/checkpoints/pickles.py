"""Reads a pickle of plain data without running anything that it names."""

import pickle
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.errors import ParakeetError


class _Type:
    """Stands in for `numpy.dtype`, whose own unpickling trusts the flags in the file."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise pickle.UnpicklingError(f"it holds an array of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for `numpy.ndarray`. Its values can only be bytes that the file holds."""

    def __init__(self, *_: object) -> None:
        self.values = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.values = _from_buffer(data, kind, shape, "F" if fortran else "C")


def _from_buffer(data: bytes, kind: _Type, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


_PLAIN: dict[str, Callable[..., object]] = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 spells bytes
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind, (), "C"),
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = _PLAIN.get(f"{module}.{name}".replace("numpy._core.", "numpy.core."))
        if known is None:
            raise ParakeetError(f"names {module}.{name}, which is not plain data; nothing was run")
        # A fresh function each time, so that a file cannot set attributes on the real thing.
        return lambda *arguments: known(*arguments)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays in a pickled dictionary. Its other entries are left out."""
    try:
        with path.open("rb") as file:
            content = _Unpickler(file).load()
        entries = {str(name): getattr(value, "values", value) for name, value in content.items()}
    except ParakeetError as error:
        raise ParakeetError(f"{path} {error}") from None
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ParakeetError(f"{path} is cut off, damaged or not a checkpoint: {error}") from None
    return {name: value for name, value in entries.items() if isinstance(value, np.ndarray)}
