"""The likeliest monotonic path: Glow-TTS's monotonic alignment search (Kim et al., 2020)."""

import numpy as np
import paddle

from parakeet.alignment.checks import score_lengths


def search_durations(
    scores: paddle.Tensor, token_lengths: paddle.Tensor, frame_lengths: paddle.Tensor
) -> paddle.Tensor:
    """[batch, tokens, frames], [batch], [batch] -> int64 [batch, tokens]"""
    tokens, frames = score_lengths(scores, token_lengths, frame_lengths)
    from parakeet.alignment.kernels import best_path

    values = scores.detach().astype("float32").numpy()
    durations = np.zeros(scores.shape[:2], np.int64)
    for item in range(len(values)):
        best_path(values[item], tokens[item], frames[item], durations[item])
    return paddle.to_tensor(durations, place=scores.place)
