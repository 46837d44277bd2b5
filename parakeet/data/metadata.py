"""Reads a corpus's metadata file as people, Windows and spreadsheets save it."""

import csv
from dataclasses import dataclass
from pathlib import Path

from parakeet.errors import ParakeetError
from parakeet.storage import read_text

SEPARATORS = "|\t;,"


@dataclass(frozen=True)
class Row:
    line: int
    id: str
    columns: tuple[str, ...]  # those after the id


def read_metadata(path: Path) -> list[Row]:
    """The rows that hold anything. A header is among them: only the audio can tell it apart."""
    text = read_text(path)
    if "\0" in text:
        raise ParakeetError(f"{path} is not UTF-8 text; save it as UTF-8")
    lines = {
        number: line
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(f'{SEPARATORS} "\u00a0\ufeff\x1a')
    }
    # Transcripts are full of commas, so the rarest mark that most lines have is the separator.
    separator = next(
        (mark for mark in SEPARATORS if 2 * sum(mark in x for x in lines.values()) > len(lines)),
        "|",
    )
    rows = []
    for number, line in lines.items():
        first, *columns = (field.strip() for field in _fields(line.strip("\ufeff"), separator))
        while columns and not columns[-1]:
            columns.pop()
        rows.append(Row(number, first, tuple(columns)))
    return rows


def _fields(line: str, separator: str) -> list[str]:
    """Each line stands alone, so that an unpaired quote cannot swallow the next."""
    if separator != "|" or line.lstrip().startswith('"'):  # LJ Speech's own quotes are text
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            pass
    return line.split(separator)
