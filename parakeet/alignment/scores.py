"""The arguments that the search and the sum share: scores, and the lengths within them."""

import numpy as np
import paddle
from numpy.typing import NDArray

from parakeet.alignment.checks import check_shapes, counts, refuse
from parakeet.alignment.paths import sequence_mask
from parakeet.errors import ParakeetError

Lengths = NDArray[np.int64]


def score_lengths(
    scores: paddle.Tensor, token_lengths: paddle.Tensor, frame_lengths: paddle.Tensor
) -> tuple[Lengths, Lengths]:
    """Both lengths in NumPy, once it is sure that each item has a path within `scores`."""
    check_shapes(
        scores=(scores, "batch, tokens, frames"),
        token_lengths=(token_lengths, "batch"),
        frame_lengths=(frame_lengths, "batch"),
    )
    tokens = counts("token_lengths", token_lengths).numpy()
    frames = counts("frame_lengths", frame_lengths).numpy()
    for axis, lengths, size in zip(
        ("token", "frame"), (tokens, frames), scores.shape[1:], strict=True
    ):
        for item in np.flatnonzero((lengths < 1) | (lengths > size)):
            raise ParakeetError(
                f"{axis}_lengths[{item}] is {lengths[item]}; "
                f"it must be from 1 to {size}, as scores has shape {list(scores.shape)}"
            )
    for item in np.flatnonzero(tokens > frames):
        raise ParakeetError(
            f"item {item} has more tokens ({tokens[item]}) than frames ({frames[item]}); "
            "each token needs at least one frame"
        )
    return tokens, frames


def widened(scores: paddle.Tensor) -> paddle.Tensor:
    """In float32 or better: a total over many frames is too coarse in half precision."""
    return scores if scores.dtype in (paddle.float32, paddle.float64) else scores.astype("float32")


def without_junk(scores: paddle.Tensor, tokens: Lengths, frames: Lengths) -> paddle.Tensor:
    """Zeroes the padding, and refuses NaN or +inf elsewhere. Slow, so for when there is some."""
    token_mask, frame_mask = (
        sequence_mask(paddle.to_tensor(lengths, place=scores.place), size)
        for lengths, size in zip((tokens, frames), scores.shape[1:], strict=True)
    )
    inside = token_mask.unsqueeze(2) & frame_mask.unsqueeze(1)
    scores = paddle.where(inside, scores, paddle.zeros_like(scores))
    refuse("scores", scores, ~(scores < np.inf), "finite, or -inf to forbid that pairing")
    return scores
