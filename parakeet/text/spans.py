"""Finds which of a phrase's phonemes belong to which word.

espeak does not say. Counting its spaces fails both ways: `1984` is several spoken words, and
`of the` is one. So the phrase is lined up, by edit distance, with each word said alone.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

# Changing a symbol costs less than dropping one and adding one, if both are of one kind.
GAP = 2
CHANGE = 3
STRESS = "ˈˌ"
# What cannot begin a word, because it only modifies the phoneme before it.
MODIFIERS = "ːˑʲʰ\u0303\u0329\u032a"
VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɤɨɪɯɵʉʊʌʏᵻ"  # noqa: RUF001
# Consonants are kind 0.
KINDS = {s: kind for kind, group in enumerate((" ", STRESS, MODIFIERS, VOWELS), 1) for s in group}


def divide(phrase: str, alone: Sequence[str]) -> list[str]:
    """Cuts `phrase` into a part for each word; a part keeps the space that follows it.

    A word that has a sound alone gets some of the phrase, if there is enough to go round.
    """
    sounding = [word for word in alone if word]
    if len(sounding) < 2:
        owner = alone.index(sounding[0]) if sounding else 0
        return [phrase if i == owner else "" for i in range(len(alone))]
    places = _line_up(" ".join(sounding), phrase)
    starts = list(accumulate(len(word) + 1 for word in sounding))[:-1]
    # Words are cut only where a phoneme, with its stress, begins.
    allowed = [
        i
        for i in range(1, len(phrase))
        if phrase[i] not in f" {MODIFIERS}" and phrase[i - 1] not in STRESS
    ]
    wanted = [len(phrase[: places[start]].rstrip(STRESS)) for start in starts]
    cuts, choice = [], -1
    for done, nearest in enumerate(np.searchsorted(allowed, wanted).tolist()):
        choice = max(choice + 1, min(nearest, len(allowed) - len(starts) + done))
        cuts.append(allowed[choice] if choice < len(allowed) else len(phrase))
    parts = (phrase[start:stop] for start, stop in pairwise([0, *cuts, len(phrase)]))
    return [next(parts) if word else "" for word in alone]


def _line_up(expected: str, actual: str) -> list[int]:
    """For each place in `expected`, its place in `actual` under the cheapest edit."""
    rows, columns = (np.array([*map(ord, text)], np.int32) for text in (expected, actual))
    change = np.where(rows[:, None] == columns, 0, CHANGE)
    row_kinds, column_kinds = ([KINDS.get(s, 0) for s in text] for text in (expected, actual))
    change[np.not_equal.outer(row_kinds, column_kinds)] = 2 * GAP + 1
    # With the price of a gap taken out of every step, a row is one running minimum.
    change -= 2 * GAP
    cost = np.zeros((len(rows) + 1, len(columns) + 1), change.dtype)
    for i, row in enumerate(change):
        np.minimum.accumulate(np.minimum(cost[i, :-1] + row, cost[i, 1:]), out=cost[i + 1, 1:])

    places = [0] * (len(rows) + 1)
    i, j = len(rows), len(columns)
    while i and j:
        places[i] = j
        if cost[i, j] == cost[i - 1, j - 1] + change[i - 1, j - 1]:
            i, j = i - 1, j - 1
        elif cost[i, j] == cost[i - 1, j]:
            i -= 1
        else:
            j -= 1
    return places
