"""What every importer does to another project's tensors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError

SPELLINGS = {
    r"\.parametrizations\.weight\.original0$": ".weight_g",
    r"\.parametrizations\.weight\.original1$": ".weight_v",
}


def rename(tensors: Mapping[str, np.ndarray], rules: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Applies each rule, a pattern and its replacement, in order."""
    names = list(tensors)
    for pattern, replacement in rules.items():
        substitute = re.compile(pattern).sub
        names = [substitute(replacement, name) for name in names]
    return dict(zip(names, tensors.values(), strict=True))


def with_weight_norm(tensors: Mapping[str, np.ndarray], normed: str) -> dict[str, Array]:
    """Float32 weights, with weight norm on just the layers that the pattern `normed` finds."""
    weights = {n: np.asarray(x, np.float32) for n, x in rename(tensors, SPELLINGS).items()}
    for name in list(weights):
        layer, _, last = name.rpartition(".")
        gain, direction = f"{layer}.weight_g", f"{layer}.weight_v"
        wanted = re.search(normed, name)
        if last == "weight" and wanted:
            weights[direction] = weights.pop(name)
            weights[gain] = _lengths(weights[direction])
        elif last == "weight_g" and wanted:
            weights[gain] = weights[gain].reshape(-1)
        elif last == "weight_g":
            kernel = weights.pop(direction)
            scale = weights.pop(gain).reshape(-1) / _lengths(kernel)
            weights[f"{layer}.weight"] = (kernel.T * scale).T
    return weights


def _lengths(kernel: Array) -> Array:
    return np.linalg.norm(kernel.reshape(len(kernel), -1), axis=1)


@contextmanager
def expecting(kind: str, path: Path) -> Iterator[None]:
    """Turns the errors of digging through a file of the wrong shape into one refusal."""
    try:
        yield
    except ParakeetError:
        raise
    except KeyError as error:
        raise ParakeetError(f"{path} is not a whole {kind}: {error} is missing") from None
    except (AttributeError, IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ParakeetError(f"{path} is not a whole {kind}: {error}") from None
