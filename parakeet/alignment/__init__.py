"""Monotonic alignments of tokens to frames, on Paddle tensors: masks, paths, search and sum.

Each is imported on first use, so that the aligner can have the search's kernel without Paddle.
"""

from parakeet.lazy import on_first_use

_HOMES = {
    "expand": "paths",
    "forward_sum": "likelihood",
    "generate_attn": "paths",
    "generate_path": "paths",
    "search_durations": "search",
    "sequence_mask": "paths",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
