"""Alignments as Praat's TextGrids, as tables, and as the durations that PaddleSpeech reads."""

import csv
import hashlib
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from praatio import textgrid

from parakeet.errors import ParakeetError, listing
from parakeet.storage import replacing
from parakeet.synthesis.aligner import Alignment

FORMULA = re.compile(r"^(?=[=+@-].)")
SILENCE, PAUSE = "sil", "sp"  # at a clip's ends, and inside it

Content = TypeVar("Content")


class ResultFolder:
    """Alignments get mended by hand, so a file is replaced only while it is as we wrote it."""

    def __init__(self, path: Path) -> None:
        self._path, self._ledger = path, path / ".parakeet-checksums"
        self._ours = set(self._ledger.read_bytes().split() if self._ledger.exists() else ())

    def refuse_losses(self, names: Iterable[str]) -> None:
        present = [path for name in names if (path := self._path / name).exists()]
        if edited := [str(path) for path in present if _checksum(path) not in self._ours]:
            heading = "these files were edited or come from elsewhere, and would be overwritten"
            raise ParakeetError(listing(f"{heading}; move them, or choose another output", edited))

    def write(self, name: str, writer: Callable[[Path, Content], None], content: Content) -> None:
        self.refuse_losses([name])  # it may have been saved since the run began
        with replacing(self._path / name) as partial:
            writer(partial, content)
            if (checksum := _checksum(partial)) not in self._ours:
                with self._ledger.open("ab") as ledger:
                    ledger.write(b"\n" + checksum)
                self._ours.add(checksum)


def _checksum(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def write_textgrid(path: Path, alignment: Alignment) -> None:
    grid = textgrid.Textgrid()
    for name, spans in (("words", alignment.words), ("phones", alignment.phones)):
        entries = [(round(x.start, 6), round(x.end, 6), x.text) for x in spans]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, round(alignment.seconds, 6)))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(
            [map(_cell, row) for row in rows]
        )


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace", "\n")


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
