"""The likelihood of all monotonic paths together: AlignTTS's loss (Zeng et al., 2020)."""

from typing import Any

import numpy as np
import paddle

from parakeet.alignment.scores import Lengths, score_lengths, widened, without_junk

# Stands for -inf, whose difference from itself is NaN.
NEVER = -1e100


def forward_sum(
    scores: paddle.Tensor, token_lengths: paddle.Tensor, frame_lengths: paddle.Tensor
) -> paddle.Tensor:
    """The log of the sum, over all paths, of the exponential of a path's total score.

    [batch, tokens, frames], [batch], [batch] -> [batch]. Its gradient is the probability that
    each token holds each frame.
    """
    tokens, frames = score_lengths(scores, token_lengths, frame_lengths)
    scores = widened(scores)
    # No path leads from the padding to an item's last cell, so finite padding can stay.
    if not scores.detach().sum() < np.inf:
        scores = without_junk(scores, tokens, frames)
    return _ForwardSum.apply(scores, tokens, frames)


class _ForwardSum(paddle.autograd.PyLayer):
    """Steps through the frames, on columns that hold every item's tokens end to end.

    On the way forward it keeps, for each cell, the share of its likelihood that moved in from the
    token before. On the way back each cell hands its gradient to its two sources by those shares.
    Columns are float64, since a share comes from a small difference between large totals.
    """

    @staticmethod
    def forward(
        context: Any, scores: paddle.Tensor, tokens: Lengths, frames: Lengths
    ) -> paddle.Tensor:
        batch, width, _ = scores.shape
        columns = scores.reshape([batch * width, -1]).t().contiguous()

        items, token = np.divmod(np.arange(batch * width), width)
        # Nothing moves from one item's last token to the next item's first.
        wall = paddle.to_tensor(np.where(token == 0, NEVER, np.inf), place=scores.place)
        last_frame = np.where(token == tokens[items] - 1, frames[items] - 1, -1)
        ends = {
            frame: paddle.to_tensor(last_frame == frame, place=scores.place)
            for frame in set((frames - 1).tolist())
        }

        never = paddle.full_like(wall, NEVER)
        likelihood = paddle.to_tensor(np.where(token == 0, 0, NEVER), place=scores.place)
        totals, shares = paddle.zeros_like(wall), []
        for frame in range(frames.max()):
            if frame:
                stay, move = likelihood, likelihood.roll(1).minimum(wall)
                shares.append(share := (move - stay).sigmoid())
                # logaddexp, for the price of one logarithm
                likelihood = stay.maximum(move) - share.maximum(1 - share).log()
            likelihood = (likelihood + columns[frame].astype("float64")).maximum(never)
            if frame in ends:
                totals = paddle.where(ends[frame], likelihood, totals)

        totals = totals.reshape([batch, width]).sum(1)
        possible = totals > NEVER / 2
        context.state = shares, ends, possible, scores.shape
        return totals.masked_fill(~possible, -np.inf).astype(scores.dtype)

    @staticmethod
    def backward(context: Any, gradient: paddle.Tensor) -> paddle.Tensor:
        shares, ends, possible, (batch, width, frames) = context.state
        seed = gradient.astype("float64").masked_fill(~possible, 0).repeat_interleave(width)
        column, columns = paddle.zeros_like(seed), []
        for frame in reversed(range(frames)):
            if frame < len(shares):
                moved = column * shares[frame]
                column = column - moved + moved.roll(-1)
            if frame in ends:
                column = paddle.where(ends[frame], seed, column)
            columns.append(column.astype(gradient.dtype))
        return paddle.stack(columns[::-1]).t().reshape([batch, width, frames])
