"""Monotonic alignments of tokens to frames, on Paddle tensors: masks, paths, search and sum."""

from parakeet.alignment.likelihood import forward_sum
from parakeet.alignment.paths import expand, generate_attn, generate_path, sequence_mask
from parakeet.alignment.search import search_durations

__all__ = [
    "expand",
    "forward_sum",
    "generate_attn",
    "generate_path",
    "search_durations",
    "sequence_mask",
]
