"""What the alignment functions demand of their arguments."""

from collections.abc import Callable

import paddle

from parakeet.errors import ParakeetError

# Past this, a float32 cannot tell one count from the next.
MAX_COUNT = 2**24


def check_shapes(**arguments: tuple[paddle.Tensor, str]) -> None:
    """Each argument comes with the names of its axes. Axes of one name must be of one size."""
    sizes: dict[str, tuple[int, str]] = {}
    for name, (tensor, axes) in arguments.items():
        if not isinstance(tensor, paddle.Tensor):
            raise ParakeetError(
                f"{name} is of type {type(tensor).__name__}; it must be a Paddle tensor [{axes}]"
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


def counts(
    name: str, values: paddle.Tensor, used: Callable[[], paddle.Tensor] | None = None
) -> paddle.Tensor:
    """Lengths or durations as int64.

    `used` tells values from padding, whose junk becomes 0. It is asked only if there is junk.
    """
    values = values.detach().astype("float64")
    wrong = values.clip(0, MAX_COUNT).floor() != values
    if wrong.any():
        refuse(
            name, values, wrong & used() if used else wrong, f"a whole number from 0 to {MAX_COUNT}"
        )
        values = values.masked_fill(wrong, 0)
    return values.astype("int64")


def refuse(name: str, values: paddle.Tensor, wrong: paddle.Tensor, remedy: str) -> None:
    """Names the first of `values` that is `wrong`, if any is."""
    if wrong.any():
        place = wrong.nonzero()[0].tolist()
        raise ParakeetError(
            f"{name}{place} is {values[tuple(place)].item():.7g}; it must be {remedy}"
        )
