"""Finds where each phone of a transcript lies in a recording of any length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError
from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.aligner.features import features
from parakeet.models.aligner.tokens import GAP, Tokens, tokens_of
from parakeet.models.interface import Engine, Graph
from parakeet.models.sentences import padded
from parakeet.text.phones import SpokenWord

SHORTEST_PAUSE = 0.05  # seconds, inside a clip
BLOCK = 128  # frames that the network scores at once
WINDOW, SETTLED = 2000, 1400  # frames that one search sees, and keeps if more are to come


@dataclass(frozen=True)
class Path:
    phones: np.ndarray  # for each frame: which of the transcript's phones it is, or GAP
    misfit: Array  # for each frame: how much likelier the best of all states is than its own


class AlignerSampler:
    def __init__(self, config: AlignerConfig, engine: Engine) -> None:
        self.model, self.recipe = config.model, config.data.recipe
        shape = (1, 3 * self.model.n_cepstra, None)
        self.densities = engine(Graph("forward", (shape,), self._probe))

    def align(self, audio: Array, words: Sequence[SpokenWord]) -> Path:
        heard = features(self.recipe.log_mel(audio * self.recipe.gain(audio)), self.model.n_cepstra)
        tokens, frames = tokens_of(words, self.model), heard.shape[1]
        if len(tokens.rows) > frames:
            frame = self.recipe.hop_length / self.recipe.sample_rate
            raise ParakeetError(
                f"the text takes at least {len(tokens.rows) * frame:.2f} s to say, but the audio "
                f"lasts {frames * frame:.2f} s; is this its text?"
            )
        whole, _ = padded(heard[None], BLOCK)  # one length, for the compiler
        blocks = [self.densities(whole[:, :, i : i + BLOCK])[0] for i in range(0, frames, BLOCK)]
        scores = np.hstack(blocks)[:, :frames]
        tokens = tokens.without(self._closed_gaps(scores, tokens))
        owners = best_owners(scores, tokens.rows[None])
        own = scores[tokens.rows[owners], np.arange(frames)]
        return Path(tokens.phones[owners], scores.max(axis=0) - own)

    def _closed_gaps(self, scores: Array, tokens: Tokens) -> np.ndarray:
        """The gaps that hold no pause, by a search in which each may or may not."""
        choices = tokens.choices
        owners = best_owners(scores, choices)
        taken = scores[choices[:, owners], np.arange(len(owners))].argmax(axis=0)
        silent = np.bincount(
            owners[(taken == 0) & (tokens.phones[owners] == GAP)], minlength=len(tokens.rows)
        )
        least = np.full(
            len(tokens.gaps), SHORTEST_PAUSE * self.recipe.sample_rate / self.recipe.hop_length
        )
        least[[0, -1]] = 1
        return tokens.gaps[silent[tokens.gaps] < least]

    def _probe(self) -> tuple[Array, ...]:
        audio = probe_audio(32 * self.recipe.hop_length, self.recipe.sample_rate)
        return (features(self.recipe.log_mel(audio), self.model.n_cepstra)[None],)


def best_owners(scores: Array, choices: np.ndarray) -> np.ndarray:
    """Each frame's token, where a token scores the best of its `choices` [any, tokens] of rows.

    A long recording is searched a window at a time. Free frames after the window take up the tokens
    that it does not reach, so the search also finds how far the speech has come.
    """
    from parakeet.alignment.kernels import best_path  # here, since Numba imports slowly

    frames, count = scores.shape[1], choices.shape[1]
    owners, start, token = np.empty(frames, np.int64), 0, 0
    while start < frames:
        stop = min(start + WINDOW, frames)
        rows = choices[:, token : token + WINDOW]
        tokens = rows.shape[1]
        free = min(tokens, (frames - stop) - (count - token - tokens))  # leaves the rest enough
        table = np.zeros((tokens, stop - start + free), np.float32)
        window = table[:, : stop - start]
        window[:] = scores[rows[0], start:stop]
        several = np.flatnonzero((rows != rows[0]).any(axis=0))
        window[several] = scores[rows[:, several], start:stop].max(axis=0)
        best_path(table, *table.shape, durations := np.zeros(tokens, np.int64))
        owners[start:stop] = np.arange(token, token + tokens).repeat(durations)[: stop - start]
        start = frames if stop == frames else start + SETTLED
        token = int(owners[min(start, frames - 1)])
    return owners
