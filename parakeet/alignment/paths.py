"""From durations to frames."""

import math

import numpy as np
import paddle

from parakeet.alignment.checks import check_shapes, counts
from parakeet.errors import ParakeetError


def sequence_mask(lengths: paddle.Tensor, max_length: int | None = None) -> paddle.Tensor:
    """[batch] -> bool [batch, max_length], true before each length; by default, the longest."""
    check_shapes(lengths=(lengths, "batch"))
    lengths = counts("lengths", lengths)
    if max_length is None:
        max_length = lengths.max().item()
    elif max_length < 0 or max_length % 1:
        raise ParakeetError(f"max_length is {max_length}; it must be a whole number, 0 or more")
    return _range(max_length, lengths) < lengths.unsqueeze(1)


def generate_path(durations: paddle.Tensor, mask: paddle.Tensor) -> paddle.Tensor:
    """[batch, tokens], [batch, tokens, frames] -> `mask` where a token holds a frame, else 0."""
    check_shapes(durations=(durations, "batch, tokens"), mask=(mask, "batch, tokens, frames"))
    durations = counts("durations", durations, used=lambda: mask.astype("bool").any(2))
    cells, held = _cells(durations, mask.shape[2])
    values = paddle.gather(mask.detach().flatten(), cells)
    return _draw(mask.shape, cells, values * held.astype(mask.dtype))


def generate_attn(
    durations: paddle.Tensor, x_mask: paddle.Tensor, y_mask: paddle.Tensor | None = None
) -> paddle.Tensor:
    """The path [batch, tokens, frames], in the type of `durations` [batch, tokens].

    x_mask: [batch, tokens] or [batch, 1, tokens].
    y_mask: likewise, of frames. Without it there are as many as the longest item has, at least one.
    """
    arguments = {"durations": (durations, "batch, tokens"), "x_mask": _either(x_mask, "tokens")}
    if y_mask is not None:
        arguments["y_mask"] = _either(y_mask, "frames")
    check_shapes(**arguments)
    used = x_mask.astype("bool").flatten(1)
    whole = counts("durations", durations, used=lambda: used) * used.astype("int64")
    frames = _longest(whole) if y_mask is None else y_mask.shape[-1]
    cells, held = _cells(whole, frames)
    if y_mask is not None:
        held = held & y_mask.astype("bool").flatten()
    return _draw([*whole.shape, frames], cells, held.astype(durations.dtype))


def expand(features: paddle.Tensor, durations: paddle.Tensor) -> paddle.Tensor:
    """Repeats each token's features for its duration, with zeros past each item's end.

    [batch, channels, tokens], [batch, tokens] -> [batch, channels, frames], at least one frame
    """
    check_shapes(
        features=(features, "batch, channels, tokens"), durations=(durations, "batch, tokens")
    )
    batch, channels, _ = features.shape
    durations = counts("durations", durations)
    rows, held = _rows(durations, _longest(durations))
    if _suits_numpy(features) and (features.stop_gradient or not paddle.is_grad_enabled()):
        return _take(features, (rows % features.shape[2]).masked_fill(~held, -1).numpy())
    # On a CPU, copying whole rows and transposing is faster than gathering along the last axis.
    table = features.transpose([0, 2, 1]).reshape([-1, channels])
    table = paddle.concat([table, paddle.zeros_like(table[:1])])
    frames = paddle.gather(table, rows.masked_fill(~held, len(table) - 1).flatten())
    return frames.reshape([batch, -1, channels]).transpose([0, 2, 1]).contiguous()


def _suits_numpy(tensor: paddle.Tensor) -> bool:
    """Paddle's allocator faults in each small page of a result anew. NumPy asks for large ones."""
    return tensor.place.is_cpu_place() and tensor.dtype in (paddle.float32, paddle.float64)


def _take(features: paddle.Tensor, owners: np.ndarray) -> paddle.Tensor:
    """`expand` in one pass. An owner of -1 gives zeros."""
    table = np.from_dlpack(features.detach().contiguous())
    frames = np.empty((*table.shape[:2], owners.shape[1]), table.dtype)
    for item, owner in enumerate(owners):
        table[item].take(owner, axis=1, out=frames[item], mode="clip")
        frames[item, :, np.count_nonzero(owner >= 0) :] = 0
    return paddle.from_dlpack(frames)


def _either(mask: paddle.Tensor, axis: str) -> tuple[paddle.Tensor, str]:
    """A mask for `check_shapes`, without its channel axis if it has one."""
    has_channel = isinstance(mask, paddle.Tensor) and mask.ndim == 3 and mask.shape[1] == 1
    return mask.squeeze(1) if has_channel else mask, f"batch, {axis}"


def _range(size: int, beside: paddle.Tensor) -> paddle.Tensor:
    return paddle.arange(size, dtype="int64", device=beside.place)


def _longest(durations: paddle.Tensor) -> int:
    return max(1, durations.sum(1).max().item())


def _rows(durations: paddle.Tensor, frames: int) -> tuple[paddle.Tensor, paddle.Tensor]:
    """Each frame's token, counted through the batch, and whether that token really holds it.

    Both are [batch, frames]. Frames past an item's end point at its last token.
    """
    batch, tokens = durations.shape
    positions = _range(frames, durations).tile([batch, 1])
    owners = paddle.searchsorted(durations.cumsum(1), positions, right=True)
    firsts = _range(batch, durations).unsqueeze(1) * tokens
    return firsts + owners.clip(max=tokens - 1), owners < tokens


def _cells(durations: paddle.Tensor, frames: int) -> tuple[paddle.Tensor, paddle.Tensor]:
    """`_rows` as flat places in [batch, tokens, frames]."""
    rows, held = _rows(durations, frames)
    return (rows * frames + _range(frames, durations)).flatten(), held.flatten()


def _draw(shape: list[int], cells: paddle.Tensor, values: paddle.Tensor) -> paddle.Tensor:
    """A path has one cell in each frame, so writing those beats any arithmetic on all cells."""
    size = math.prod(shape)
    if _suits_numpy(values):
        path = paddle.from_dlpack(np.zeros(size, f"f{values.element_size()}"))
    else:
        path = values.new_zeros([size])
    return path.index_put_((cells,), values).reshape(shape)
