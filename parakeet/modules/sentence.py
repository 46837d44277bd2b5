"""The steps of a voice's `synthesize`, which takes one sentence from its ids to the end.

It has Piper's inputs: ids [1, tokens]; their number [1]; scales [3], of the noise, the durations
and the durations' noise; and a speaker's id [1] or d-vector [1, speaker_channels].
"""

from collections.abc import Callable

import paddle
from paddle import Tensor, nn

from parakeet.modules import LONGEST_TOKEN
from parakeet.modules.portable import length


def token_mask(ids: Tensor, count: Tensor) -> Tensor:
    return (_steps(length(ids, 1)) < count).astype("float32").reshape([1, 1, -1])


def speaker_vector(network: nn.Layer, speaker: Tensor | None) -> Tensor | None:
    if hasattr(network, "speakers"):
        table = network.speakers.weight
        return (table[:1] if speaker is None else paddle.gather(table, speaker)).unsqueeze(2)
    return None if speaker is None else unit(speaker.unsqueeze(2))


def unit(speaker: Tensor | None) -> Tensor | None:
    """[batch, speaker_channels, 1], at a length of one."""
    if speaker is None:
        return None
    return speaker / ((speaker * speaker).sum(axis=1, keepdim=True) + 1e-24).sqrt()


def expm1(x: Tensor) -> Tensor:
    """ONNX has no operator for it."""
    return x.exp() - 1


def noise_like(x: Tensor) -> Tensor:
    """Reshaped, since a traced draw forgets even the sizes that are fixed."""
    return paddle.randn(paddle.shape(x)).reshape([1, x.shape[1], -1])


def frames_of(
    encoded: Tensor,
    mask: Tensor,
    scale: Tensor,
    undo_log: Callable[[Tensor], Tensor],
    rounding: Callable[[Tensor], Tensor],
) -> tuple[Tensor, Tensor]:
    """Repeats each token of `encode`'s result for its duration. Also returns the durations."""
    lengths = undo_log(encoded[0, -1]).clip(max=LONGEST_TOKEN) * scale
    durations = (rounding(lengths).clip(min=1) * mask.flatten()).astype("int64")
    over = _steps(durations.sum()).unsqueeze(1) >= durations.cumsum(0)
    return paddle.gather(encoded[:, :-1], over.astype("int64").sum(1), axis=2), durations


def draw(frames: Tensor, noise_scale: Tensor) -> Tensor:
    mean, log_scale = frames.chunk(2, axis=1)
    return mean + noise_scale * log_scale.exp() * noise_like(mean)


def _steps(count: int | Tensor) -> Tensor:
    return paddle.arange(count, dtype="int64")
