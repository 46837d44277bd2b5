"""The likelihood of all monotonic paths together: AlignTTS's loss (Zeng et al., 2020).

Both passes step through the frames, on columns that hold every item's tokens end to end. Columns
are float64, since probabilities come from small differences between large totals.
"""

import numpy as np
import paddle

from parakeet.alignment.scores import Lengths, score_lengths, widened, without_junk

# Stands for -inf, whose difference from itself is NaN.
NEVER = -1e100
# For each frame that is some item's last: where in that column those items' last tokens are.
Ends = dict[int, paddle.Tensor]


def forward_sum(
    scores: paddle.Tensor, token_lengths: paddle.Tensor, frame_lengths: paddle.Tensor
) -> paddle.Tensor:
    """The log of the sum, over all paths, of the exponential of a path's total score.

    [batch, tokens, frames], [batch], [batch] -> [batch]. Its gradient is the probability that
    each token holds each frame.
    """
    tokens, frames = score_lengths(scores, token_lengths, frame_lengths)
    with paddle.amp.auto_cast(enable=False):
        scores = widened(scores)
        all_finite = bool(scores.detach().sum().isfinite())
        # No path leads from the padding to an item's last cell, so finite padding can stay.
        if not all_finite:
            scores = without_junk(scores, tokens, frames)
        ends = _ends(scores, tokens, frames)
        totals, shares = _forward(scores.detach(), ends)
        possible = totals > NEVER / 2
        totals = totals.masked_fill(~possible, -np.inf).astype(scores.dtype)
        if scores.stop_gradient or not paddle.is_grad_enabled():
            return totals

        # The gradient rides on a term that is zero. Autograd through the loop would keep every
        # step's tensors, and a PyLayer crashes Paddle 3.3 in a second backward pass.
        occupancy = _backward(scores, ends, shares, possible)
        if not all_finite:
            scores = scores.clip(min=paddle.finfo(scores.dtype).min)
        return totals + (occupancy * (scores - scores.detach())).sum([1, 2])


def _ends(scores: paddle.Tensor, tokens: Lengths, frames: Lengths) -> Ends:
    is_last = np.arange(scores.shape[1]) == tokens[:, None] - 1
    return {
        length - 1: paddle.to_tensor(
            (is_last & (frames[:, None] == length)).ravel(), place=scores.place
        )
        for length in set(frames.tolist())
    }


def _forward(scores: paddle.Tensor, ends: Ends) -> tuple[paddle.Tensor, list[paddle.Tensor]]:
    """The totals; and from frame 1 on, each cell's share that came from the token before."""
    batch, width, _ = scores.shape
    columns = scores.reshape([batch * width, -1]).t().contiguous()
    is_first = np.arange(batch * width) % width == 0
    # Nothing moves from one item's last token to the next item's first.
    wall = paddle.to_tensor(np.where(is_first, NEVER, np.inf), place=scores.place)
    likelihood = paddle.to_tensor(np.where(is_first, 0, NEVER), place=scores.place)
    never, totals, shares = paddle.full_like(wall, NEVER), paddle.zeros_like(wall), []
    for frame in range(max(ends) + 1):
        if frame:
            stay, move = likelihood, likelihood.roll(1).minimum(wall)
            shares.append(share := (move - stay).sigmoid())
            # logaddexp, for the price of one logarithm
            likelihood = stay.maximum(move) - share.maximum(1 - share).log()
        likelihood = (likelihood + columns[frame].astype("float64")).maximum(never)
        if frame in ends:
            totals = paddle.where(ends[frame], likelihood, totals)
    return totals.reshape([batch, width]).sum(1), shares


def _backward(
    scores: paddle.Tensor, ends: Ends, shares: list[paddle.Tensor], possible: paddle.Tensor
) -> paddle.Tensor:
    """Each cell's probability. A last cell's is 1, and each hands its own back by the shares."""
    certain = possible.astype("float64").repeat_interleave(scores.shape[1])
    column, columns = paddle.zeros_like(certain), []
    for frame in reversed(range(scores.shape[2])):
        if frame < len(shares):
            moved = column * shares.pop()
            column = column - moved + moved.roll(-1)
        if frame in ends:
            column = paddle.where(ends[frame], certain, column)
        columns.append(column.astype(scores.dtype))
    return paddle.stack(columns[::-1]).t().reshape(scores.shape)
