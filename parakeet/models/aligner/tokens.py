"""A transcript as the series of states that a path must visit.

A path cannot skip a token, yet a pause may or may not follow a word. So each gap between words is a
token that takes the best of three densities: silence, the state before it and the state after it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from parakeet.models.aligner.config import NetworkConfig
from parakeet.text.phones import SpokenWord

SILENCE, UNKNOWN, FIRST_PHONE = 0, 1, 2  # the phones of the network
GAP = -1


@dataclass(frozen=True)
class Tokens:
    rows: np.ndarray  # [tokens]: of the network's output. Silence has row 0
    phones: np.ndarray  # [tokens]: which of the transcript's phones each is a state of, or GAP

    @property
    def gaps(self) -> np.ndarray:
        return np.flatnonzero(self.phones == GAP)

    @property
    def choices(self) -> np.ndarray:
        """[3, tokens]: the rows that each token may take."""
        choices, gaps = np.stack([self.rows] * 3), self.gaps
        choices[1:, gaps] = self.rows.take([gaps - 1, gaps + 1], mode="clip")
        return choices

    def without(self, gaps: np.ndarray) -> "Tokens":
        return Tokens(np.delete(self.rows, gaps), np.delete(self.phones, gaps))


def tokens_of(
    words: Sequence[SpokenWord], model: NetworkConfig, forget: Collection[str] = ()
) -> Tokens:
    """A phone that the model lacks is its plain letter, or UNKNOWN, as are those to `forget`."""
    table = {phone: row for row, phone in enumerate(model.phones, FIRST_PHONE)}
    rows, phones, count = [SILENCE], [GAP], 0
    for word in words:
        for phone in word.phones:
            row = UNKNOWN if phone in forget else table.get(phone, table.get(phone[0], UNKNOWN))
            rows += range(row * model.n_states, (row + 1) * model.n_states)
            phones += [count] * model.n_states
            count += 1
        rows.append(SILENCE)
        phones.append(GAP)
    return Tokens(np.array(rows, np.int64), np.array(phones, np.int64))
