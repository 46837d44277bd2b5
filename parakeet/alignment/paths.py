"""From durations to frames."""

import paddle

from parakeet.alignment.checks import check_shapes, counts


def sequence_mask(lengths: paddle.Tensor, max_length: int | None = None) -> paddle.Tensor:
    """[batch] -> bool [batch, max_length], true before each length."""
    check_shapes(lengths=(lengths, "batch"))
    lengths = counts("lengths", lengths)
    if max_length is None:
        max_length = lengths.max().item()
    return paddle.arange(max_length).unsqueeze(0) < lengths.unsqueeze(1)


def generate_path(durations: paddle.Tensor, mask: paddle.Tensor) -> paddle.Tensor:
    """[batch, tokens], [batch, tokens, frames] -> 1 where a token holds a frame, times `mask`."""
    check_shapes(durations=(durations, "batch, tokens"), mask=(mask, "batch, tokens, frames"))
    owners = _owners(counts("durations", durations), mask.shape[2])
    tokens = paddle.arange(mask.shape[1]).reshape([1, -1, 1])
    return (owners.unsqueeze(1) == tokens).astype(mask.dtype) * mask


def generate_attn(
    durations: paddle.Tensor, x_mask: paddle.Tensor, y_mask: paddle.Tensor | None = None
) -> paddle.Tensor:
    """`generate_path` from a mask of tokens and, optionally, one of frames."""
    if y_mask is None:
        y_mask = sequence_mask(durations.sum(1).clip(min=1))
    batch = len(durations)
    mask = x_mask.astype("bool").reshape([batch, -1, 1]) & y_mask.astype("bool").reshape(
        [batch, 1, -1]
    )
    return generate_path(durations, mask.astype(durations.dtype))


def expand(features: paddle.Tensor, durations: paddle.Tensor) -> paddle.Tensor:
    """[batch, channels, tokens], [batch, tokens] -> [batch, channels, frames]"""
    check_shapes(
        features=(features, "batch, channels, tokens"), durations=(durations, "batch, tokens")
    )
    batch, channels, tokens = features.shape
    durations = counts("durations", durations)
    frames = max(1, durations.sum(1).max().item())
    rows = paddle.concat([features, paddle.zeros_like(features[:, :, :1])], 2).transpose([0, 2, 1])
    index = _owners(durations, frames) + paddle.arange(batch).unsqueeze(1) * (tokens + 1)
    gathered = paddle.gather(rows.reshape([-1, channels]), index.flatten())
    return gathered.reshape([batch, frames, channels]).transpose([0, 2, 1])


def _owners(durations: paddle.Tensor, frames: int) -> paddle.Tensor:
    """The token of each frame, [batch, frames]; past an item's end, the number of tokens."""
    positions = paddle.arange(frames).expand([len(durations), frames])
    return paddle.searchsorted(durations.cumsum(1), positions, right=True)
