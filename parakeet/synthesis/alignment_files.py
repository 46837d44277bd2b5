"""Alignments as Praat's TextGrids, as tables, and as the durations that PaddleSpeech reads."""

import csv
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from praatio import textgrid

from parakeet.storage import replacing
from parakeet.synthesis.aligner import Alignment

FORMULA = re.compile(r"^(?=[=+@-].)")
SILENCE, PAUSE = "sil", "sp"  # at a clip's ends, and inside it


def write_textgrid(path: Path, alignment: Alignment) -> None:
    grid = textgrid.Textgrid()
    for name, spans in (("words", alignment.words), ("phones", alignment.phones)):
        entries = [(round(x.start, 6), round(x.end, 6), x.text) for x in spans]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, round(alignment.seconds, 6)))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(
            [map(_cell, row) for row in rows]
        )


def _cell(value: object) -> str:
    """A spreadsheet would run text that begins like a formula."""
    return f"{value:.3f}" if isinstance(value, float) else FORMULA.sub("'", str(value))


def durations_line(name: str, speaker: str, alignment: Alignment, rate: int, hop: int) -> str:
    """`name|speaker|phone frames phone frames ...`, with ceil(samples / hop) frames in all."""
    labels, ends, end = [], [], 0.0
    for phone in alignment.phones:
        if phone.start > end:
            labels.append(PAUSE if end else SILENCE)
            ends.append(phone.start)
        labels.append(phone.text)
        ends.append(end := phone.end)
    labels += [SILENCE] * (end < alignment.seconds)
    total = math.ceil(round(alignment.seconds * rate) / hop)
    edges = [0, *(min(round(end * rate / hop), total) for end in ends[: len(labels) - 1]), total]
    counts = (stop - start for start, stop in itertools.pairwise(edges))
    pairs = (
        f"{x} {n}" for x, n in zip(labels, counts, strict=True) if n or x not in (SILENCE, PAUSE)
    )
    return "|".join([*(re.sub(r"[|\r\n]", "_", x) for x in (name, speaker)), " ".join(pairs)])
