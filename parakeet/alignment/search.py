"""The likeliest monotonic path: Glow-TTS's monotonic alignment search (Kim et al., 2020)."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle

from parakeet.alignment.scores import score_lengths, widened, without_junk

# Fewer cells than this are searched in about the time that a thread takes to start.
CELLS_PER_THREAD = 500_000


def search_durations(
    scores: paddle.Tensor, token_lengths: paddle.Tensor, frame_lengths: paddle.Tensor
) -> paddle.Tensor:
    """The durations of the path with the highest total score, which gives each token a frame.

    [batch, tokens, frames], [batch], [batch] -> int64 [batch, tokens], zero in the padding
    """
    # Imported here so that the other functions do not wait for Numba.
    from parakeet.alignment.kernels import THREADS, best_path

    tokens, frames = score_lengths(scores, token_lengths, frame_lengths)
    scores = widened(scores.detach())
    values = np.from_dlpack(scores.cpu().contiguous())  # unlike `numpy()`, it makes no copy
    durations = np.zeros(scores.shape[:2], np.int64)
    waiting = iter(np.argsort(-tokens * frames).tolist())

    def work() -> bool:
        return all(best_path(values[i], tokens[i], frames[i], durations[i]) for i in waiting)

    # Plain threads, because Numba's own pool may abort the process if two callers use it at once.
    threads = min(THREADS, len(values), 1 + int(tokens @ frames) // CELLS_PER_THREAD)
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        sound = work() and all(other.result() for other in others)
    if not sound:
        without_junk(scores, tokens, frames)  # raises, naming the score
    return paddle.to_tensor(durations, place=scores.place)
