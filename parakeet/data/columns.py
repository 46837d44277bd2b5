"""Works out which of a metadata file's columns hold the id, the transcript and the speaker."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from parakeet.data.metadata import PUNCTUATION, QUOTED, Row, read_metadata
from parakeet.errors import ParakeetError

log = logging.getLogger(__name__)

ROLES = ("id", "text", "normalised", "speaker", "skip")
_TEXT = "(text|transcript(ion)?|sentence)s?"
_NORMAL = "(norm|normali[sz]ed|clean(ed)?)"
# A header's names, without case, spaces or marks. Of two columns for a role, the first here wins.
HEADINGS = (
    ("id", "(audio|wave?|clip)?(file|file(name|path)|path)|(audio|wave?|clip)(name)?"),
    ("id", "(audio|wav|clip|file|utt|utterance)?id|key|utt"),
    ("id", "name"),
    ("text", f"(raw|original)?{_TEXT}(raw|original)?"),
    ("normalised", f"{_NORMAL}({_TEXT})?|{_TEXT}{_NORMAL}"),
    ("speaker", "(speaker|spk|voice|reader|narrator)(name)?"),
    ("speaker", "(speaker|spk|voice|reader|client)id|sid"),
)


@dataclass(frozen=True)
class Entry:
    """What one row says. `problem` is why its transcript and speaker cannot be trusted."""

    line: int
    id: str
    text: str = ""
    speaker: str = ""
    problem: str = ""


def read_entries(
    path: Path, is_clip: Callable[[str], bool], transcribed: bool, columns: Sequence[str]
) -> list[Entry]:
    """The roles come from `columns`, or else from a header, or else from what the columns hold."""
    header, rows = _split_header(read_metadata(path, is_clip), is_clip)
    roles = _checked(columns) if columns else _named(header)
    position = roles.index("id") if "id" in roles else 0
    if not transcribed or not rows:
        return [Entry(row.line, "".join(row.fields[position : position + 1])) for row in rows]
    if sorted(roles) == ["id", "speaker"]:
        raise ParakeetError(f"{path} has speakers and no transcripts; add a column named text")
    if not {"id", "text"} <= set(roles):
        roles = _inferred(rows, path)
    if {"speaker", "skip"} & set(roles) and not columns:
        log.info("reading %s as [%s]; data.columns can say otherwise", path.name, ", ".join(roles))
    filled_out = 2 * sum(row.trailing > 0 for row in rows) > len(rows)
    return [_entry(row, roles, filled_out) for row in rows]


def _checked(columns: Sequence[str]) -> list[str]:
    roles = [name.lower().replace("normalized", "normalised") for name in columns]
    used = [role for role in roles if role != "skip"]
    if len(set(used)) < len(used) or not {"id", "text"} <= set(roles) <= set(ROLES):
        raise ParakeetError(
            f"data.columns is [{', '.join(columns)}], but must name id and text once each, as in "
            "[id, speaker, text]. The other names are normalised, speaker and skip"
        )
    return roles


def _entry(row: Row, roles: list[str], filled_out: bool) -> Entry:
    """`filled_out` says that this file's rows usually end in separators."""
    extra = len(row.pieces) - len(roles)
    if extra > 0 and row.separator in PUNCTUATION and "normalised" not in roles:
        start = roles.index("text")
        if not re.fullmatch(QUOTED, row.pieces[start]):
            row, extra = row.joined(start, extra + 1), 0
    field = dict(zip(roles, row.fields, strict=False))
    text, speaker = field.get("normalised") or field.get("text", ""), field.get("speaker", "")
    if row.separator in PUNCTUATION and row.trailing == 1 and not filled_out:
        last = roles[-1] == "text" and extra == 0 and not re.fullmatch(QUOTED, row.pieces[-1])
        if last and re.search(r"[\w\"')]$", text):  # a clip that ends in mid-sentence
            text += row.separator
    problem = ""
    if extra > 0:
        problem = (
            f"there are {len(row.pieces)} fields, not the {len(roles)} of [{', '.join(roles)}]; "
            f"take {row.separator!r} out of the transcript, or name every column in data.columns"
        )
    elif text and not speaker and "speaker" in roles:
        problem = "the speaker is missing"
    return Entry(row.line, field.get("id", ""), text, speaker, problem)


def _split_header(rows: list[Row], is_clip: Callable[[str], bool]) -> tuple[list[str], list[Row]]:
    """The header's names, if there is one, and the rows below. A title may stand above it."""
    for index, row in enumerate(rows[:5]):
        if any(map(is_clip, row.fields)):
            break
        if "text" in _named(row.fields) or (index == 0 and _is_header(row.fields)):
            return row.fields, rows[index + 1 :]
    return [], rows


def _is_header(fields: list[str]) -> bool:
    """Column names have no digits, and use these words; a missing clip's row seldom does both."""
    words = ("id", "file", "name", "path", "audio", "wav", "clip", "utt", "key")
    plain = all(len(text.split()) <= 3 and not any(map(str.isdigit, text)) for text in fields)
    return plain and any(word in fields[0].lower().removesuffix(".wav") for word in words)


def _named(header: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    roles = ["skip"] * len(names)
    for role, pattern in HEADINGS:
        found = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        if found and role not in roles and (len(found) == 1 or role != "text"):
            roles[found[0]] = role
    if "id" not in roles and roles[:1] == ["skip"]:
        roles[0] = "id"
    if "text" not in roles and "normalised" in roles:
        roles[roles.index("normalised")] = "text"
    if "text" not in roles and "speaker" in roles and roles.count("skip") == 1:
        roles[roles.index("skip")] = "text"
    return roles


def _inferred(rows: list[Row], path: Path) -> list[str]:
    table = [row.fields for row in rows]
    widths = Counter(len(fields) for fields in table if len(fields) > 1)
    if not widths:
        raise ParakeetError(f"{path} has no transcripts; write each line as id|text")
    usual = max(widths, key=lambda width: (widths[width], -width))
    punctuated = rows[0].separator in PUNCTUATION
    # In a few lines such as `a, Well, no.` nothing tells a first word from a speaker.
    doubtful = punctuated and len(rows) < 10 and any(x[:1] == " " for x in rows[0].pieces[1:])
    for width in (max(widths), usual):
        columns = [["".join(fields[i : i + 1]) for fields in table] for i in range(1, width)]
        roles = _roles(columns)
        stray = punctuated and width != usual  # `a, Run, run!` has no normalised text
        if (
            roles
            and not (doubtful and "speaker" in roles)
            and not (stray and "normalised" in roles)
        ):
            return ["id", *roles]
    first = [fields[1] for fields in table if len(fields) > 1]
    if punctuated and 5 * widths[2] >= len(rows) and not _are_speakers(first):
        return ["id", "text"]
    row = next(row for row in rows if len(row.pieces) == usual)
    raise ParakeetError(
        f"{path}, line {row.line}: cannot tell the transcript from a speaker in "
        f"{', '.join(f'{field!r:.40}' for field in row.fields[1:5])}. Name the columns in the "
        'setting data.columns, as in --opts data.columns "[id, speaker, text]" (for align and '
        "check, --columns id speaker text). The names are id, text, normalised, speaker and skip"
        + (f'; "[id, text]" makes each later {row.separator!r} part of the text' * punctuated)
    )


def _roles(columns: list[list[str]]) -> list[str] | None:
    """The roles of the columns after the id, if their content leaves no doubt."""
    filled = [index for index, column in enumerate(columns) if any(column)]
    speakers = [index for index in filled if _are_speakers(columns[index])]
    texts = [index for index in filled if index not in speakers]
    if len(filled) == 1 and speakers:  # short transcripts, unless they recur as names do
        names = list(filter(None, columns[filled[0]]))
        if len(set(names)) < len(names):
            return None
    if len(filled) == 1 or (len(filled) == 2 and columns[filled[0]] == columns[filled[1]]):
        speakers, texts = [], filled
    elif len(speakers) > 1 or not all(_are_sentences(columns[index]) for index in texts):
        return None
    if len(texts) > 2 or (len(texts) == 2 and not _is_respelling(*(columns[i] for i in texts))):
        return None
    roles = dict(zip(texts, ("text", "normalised"), strict=False))
    roles |= dict.fromkeys(speakers, "speaker")
    return [roles.get(index, "skip") for index in range(len(columns))] if texts else None


def _is_name(text: str) -> bool:
    """Short, and neither a sentence nor a duration."""
    return len(text.split()) <= 3 and not re.search(r"[^\w)]$|^\d+[.,:]\d", text)


def _are_speakers(column: list[str]) -> bool:
    """Names on most rows, which recur in all but the smallest corpora."""
    names = [name for name in column if name]
    few = len(set(names)) <= max(4, len(names) // 2)
    return few and 2 * len(names) >= len(column) and all(map(_is_name, set(names)))


def _are_sentences(column: list[str]) -> bool:
    texts = [text for text in column if text]
    return 2 * sum(not _is_name(text) and any(map(str.isalpha, text)) for text in texts) >= len(
        texts
    )


def _is_respelling(raw: list[str], normalised: list[str]) -> bool:
    """Normalising spells out numbers and abbreviations, and keeps most other words."""
    kept = [
        word in other.lower()
        for text, other in zip(raw, normalised, strict=True)
        for word in re.findall(r"[^\W\d]{2,}", text.lower())
        if other
    ]
    return sum(kept) >= 0.6 * len(kept)
