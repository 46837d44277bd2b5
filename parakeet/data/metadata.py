"""Splits a corpus's metadata file into fields, as people, Windows and spreadsheets save it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from parakeet.errors import ParakeetError
from parakeet.storage import read_text

SEPARATORS = "|\t;,"
PUNCTUATION = ";,"  # the separators that transcripts hold too
QUOTED = r'[ \u00a0]*+"(?:[^"]|"")*+"[ \u00a0]*+'


@dataclass(frozen=True)
class Row:
    line: int
    separator: str
    pieces: tuple[str, ...]  # as typed, so that a transcript's own commas can be put back
    trailing: int = 0  # separators after the last piece

    @property
    def fields(self) -> list[str]:
        return [self._unquoted(piece).strip() for piece in self.pieces]

    def joined(self, start: int, count: int) -> "Row":
        """The row with `count` pieces from `start` on as one."""
        before, after = self.pieces[:start], self.pieces[start + count :]
        one = self.separator.join(self.pieces[start : start + count])
        return replace(self, pieces=(*before, one, *after))

    def _unquoted(self, piece: str) -> str:
        if re.fullmatch(QUOTED, piece) and (
            _quotes(self.pieces[0], self.separator) or '""' in piece
        ):
            return piece.strip()[1:-1].replace('""', '"')
        return piece


def read_utf8(path: Path) -> str:
    text = read_text(path)
    if "\0" in text:
        raise ParakeetError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text.replace("\ufeff", "").replace("\x1a", "")  # joined files keep their marks


def read_metadata(path: Path, is_clip: Callable[[str], bool]) -> list[Row]:
    """The rows that hold anything, a header among them. `is_clip` knows the audio's ids."""
    lines = {
        number: line
        for number, line in enumerate(read_utf8(path).split("\n"), 1)
        if line.strip(f'{SEPARATORS} "\u00a0')
    }

    def evidence(mark: str) -> tuple[int, bool]:
        sample = [_split(*numbered, mark) for numbered in list(lines.items())[:100]]
        clips = sum(any(map(is_clip, row.fields)) for row in sample)
        return clips, 2 * sum(mark in line for line in lines.values()) > len(lines)

    # Transcripts are full of commas, so of equally good marks the rarest is the separator.
    separator = max(SEPARATORS, key=evidence)
    return [_split(number, line, separator) for number, line in lines.items()]


def _quotes(line: str, separator: str) -> bool:
    """Whether quotes enclose fields. In LJ Speech's own layout they are text."""
    return separator != "|" or line.lstrip().startswith('"')


def _split(number: int, line: str, separator: str) -> Row:
    """Each line stands alone, so that an unpaired quote cannot swallow the next."""
    mark = re.escape(separator)
    quoted = f"{QUOTED}|" if _quotes(line, separator) else ""
    pieces = re.findall(f"({quoted}[^{mark}]*){mark}", line + separator)
    trailing = 0
    while len(pieces) > 1 and pieces[-1].strip() in ("", '""'):
        pieces.pop()
        trailing += 1
    if separator in PUNCTUATION and len(pieces) > 2 and not pieces[1].startswith(" "):
        pieces[1:] = _rejoin_sentences(pieces[1:], separator)
    return Row(number, separator, tuple(pieces), trailing)


def _rejoin_sentences(pieces: list[str], separator: str) -> list[str]:
    """Where no space follows the first separator, those in `one, two` and `for 1,000` are text."""
    fields = pieces[:1]
    for before, piece in pairwise(pieces):
        enclosed = re.fullmatch(QUOTED, before) and re.fullmatch(QUOTED, piece)
        thousands = re.match(r"\d{3}\b", piece) and re.search(r"\D\d{1,3}$", before)
        if (piece.startswith(" ") and not enclosed) or (thousands and " " in fields[-1]):
            fields[-1] += separator + piece
        else:
            fields.append(piece)
    return fields
