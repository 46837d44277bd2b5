"""When each word is spoken, as JSON, SRT or WebVTT."""

import html
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from parakeet.errors import ParakeetError
from parakeet.storage import replacing

# SRT has no escapes. An invisible word joiner breaks up what players would take for markup
# (`<i>`, `{\an8}`, `\N`, `&lt;`) or for a line of times (`-->`).
JOINER = "\u2060"
SRT_MARKUP = str.maketrans({mark: mark + JOINER for mark in "<{\\&"} | {">": JOINER + ">"})


@dataclass(frozen=True)
class Word:
    """A word as it was typed, and its place in the audio in seconds."""

    text: str
    start: float
    end: float


def _json(words: Iterable[Word]) -> str:
    rows = [{"text": w.text, "start": round(w.start, 3), "end": round(w.end, 3)} for w in words]
    return json.dumps(rows, ensure_ascii=False, indent=2) + "\n"


def _srt(words: Iterable[Word]) -> str:
    return "".join(
        f"{number}\n{_cue(word, ',', word.text.translate(SRT_MARKUP))}"
        for number, word in enumerate(words, 1)
    )


def _vtt(words: Iterable[Word]) -> str:
    cues = (_cue(word, ".", html.escape(word.text, quote=False)) for word in words)
    return "WEBVTT\n\n" + "".join(cues)


def _cue(word: Word, point: str, text: str) -> str:
    # On one line, since an empty one would end the cue.
    return (
        f"{_clock(word.start, point)} --> {_clock(word.end, point)}\n{' '.join(text.split())}\n\n"
    )


def _clock(seconds: float, point: str) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


FORMATS: dict[str, Callable[[Iterable[Word]], str]] = {".json": _json, ".srt": _srt, ".vtt": _vtt}


def check_path(path: Path) -> None:
    """Refuses a name that says no format, before any time is spent on speech."""
    if path.suffix.lower() not in FORMATS:
        raise ParakeetError(
            f"cannot write timestamps to {path}: its name must end in one of {', '.join(FORMATS)}"
        )


def write_timestamps(path: Path, words: Iterable[Word]) -> None:
    check_path(path)
    with replacing(path) as partial:
        # Bytes of a command line that are not UTF-8 arrive as lone surrogates.
        partial.write_bytes(FORMATS[path.suffix.lower()](words).encode(errors="replace"))
