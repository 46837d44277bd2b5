"""Monotonic alignments of tokens to frames, on Paddle tensors: masks, paths, search and sum.

Each is imported on first use, so that the aligner can have the search's kernel without Paddle.
"""

import importlib
from typing import Any

_HOMES = {
    "expand": "paths",
    "forward_sum": "likelihood",
    "generate_attn": "paths",
    "generate_path": "paths",
    "search_durations": "search",
    "sequence_mask": "paths",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
