"""What the alignment functions demand of their arguments."""

import numpy as np
import paddle
from numpy.typing import NDArray

from parakeet.errors import ParakeetError

Lengths = NDArray[np.int64]
# Past this, a float32 cannot tell one count from the next.
MAX_COUNT = 2**24


def check_shapes(**arguments: tuple[paddle.Tensor, str]) -> None:
    """Each argument comes with the names of its axes. Axes of one name must be of one size."""
    sizes: dict[str, tuple[int, str]] = {}
    for name, (tensor, axes) in arguments.items():
        if not isinstance(tensor, paddle.Tensor):
            raise ParakeetError(
                f"{name} is a {type(tensor).__name__}; it must be a Paddle tensor [{axes}]"
            )
        names = axes.split(", ")
        if tensor.ndim != len(names) or 0 in tensor.shape:
            raise ParakeetError(
                f"{name} has shape {list(tensor.shape)}; it must be [{axes}], with no empty axis"
            )
        for axis, size in zip(names, tensor.shape, strict=True):
            expected, source = sizes.setdefault(axis, (size, name))
            if size != expected:
                raise ParakeetError(
                    f"{name} has shape {list(tensor.shape)}; it must be [{axes}] "
                    f"with {axis} = {expected}, as in {source}"
                )


def is_count(values: paddle.Tensor) -> paddle.Tensor:
    values = values.detach().astype("float64")
    return (values >= 0) & (values <= MAX_COUNT) & (values == values.floor())


def counts(name: str, values: paddle.Tensor) -> paddle.Tensor:
    """Lengths or durations as int64."""
    valid = is_count(values)
    if not valid.all():
        place = (~valid).nonzero()[0].tolist()
        raise ParakeetError(
            f"{name}{place} is {values[tuple(place)].item():.9g}; "
            f"it must be a whole number from 0 to {MAX_COUNT}"
        )
    return values.detach().astype("int64")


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
