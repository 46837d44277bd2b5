"""A folder of recordings, checked before anything trains on it."""

import logging
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from parakeet.audio.files import AUDIO_SUFFIXES, find_files, inspect_audio
from parakeet.data.metadata import Row, read_metadata
from parakeet.errors import ParakeetError, listing

log = logging.getLogger(__name__)

METADATA = "metadata.csv"


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    seconds: float
    sample_rate: int


def read_corpus(folder: Path) -> list[Clip]:
    """The clips that `metadata.csv` lists or, without one, all the audio in the folder."""
    if folder.name.lower() == METADATA and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise ParakeetError(f"the corpus {folder} is not a folder")
    files = find_files(folder, AUDIO_SUFFIXES)
    if not files:
        raise ParakeetError(f"the corpus {folder} has no audio ({', '.join(AUDIO_SUFFIXES)})")

    problems: list[str] = []
    if metadata := next((file for file in folder.iterdir() if file.name.lower() == METADATA), None):
        listed = _match(read_metadata(metadata), files, metadata, problems)
    else:
        listed = dict.fromkeys(files, "")
    clips = []
    for path, place in listed.items():
        try:
            header = inspect_audio(path)
        except ParakeetError as error:
            problems.append(f"{place}{error}")
            continue
        name = path.relative_to(folder).with_suffix("").as_posix().removeprefix("wavs/")
        clips.append(Clip(name, path, header.seconds, header.sample_rate))
    if problems:
        raise ParakeetError(listing(f"the corpus {folder} needs mending", problems))
    if not clips:
        raise ParakeetError(f"{metadata} names none of the audio files in {folder}")
    if unlisted := len(files) - len(clips):
        log.info("leaving out %d audio files that %s does not list", unlisted, METADATA)
    return clips


def _match(
    rows: list[Row], files: list[Path], metadata: Path, problems: list[str]
) -> dict[Path, str]:
    """Each row's audio file, with the row's place for messages. Adds to `problems`."""
    folder = metadata.parent
    by_name = defaultdict(list)
    for path in files:  # under every tail of its path, with and without the suffix
        parts = path.relative_to(folder).parts
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            by_name[_key(tail)].append(path)
            by_name[_key(tail.removesuffix(path.suffix))].append(path)

    def candidates(row: Row) -> list[Path]:
        key = _key(row.id).removeprefix(_key(str(folder.absolute())) + "/")
        paths = by_name.get(key, [])
        exact = [path for path in paths if Path(row.id).name in (path.name, path.stem)] or paths
        return [path for path in exact if path.parent == folder / "wavs"] or exact

    if rows and not candidates(rows[0]) and _is_header(rows[0]):
        rows = rows[1:]
    lines: dict[Path, int] = {}
    for row in rows:
        place, paths = f"{metadata.name}, line {row.line}: ", candidates(row)
        if not paths:
            problems.append(f"{place}no audio file is named {row.id!r:.80}")
        elif len(paths) > 1:
            choices = " or ".join(str(path.relative_to(folder)) for path in paths)
            problems.append(f"{place}{row.id} could be {choices}; write which")
        elif (first := lines.setdefault(paths[0], row.line)) != row.line:
            problems.append(f"{place}{row.id} is repeated from line {first}")
    return {path: f"{metadata.name}, line {line}: " for path, line in lines.items()}


def _key(name: str) -> str:
    """The same for a name as Linux, macOS and Windows spell it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()


def _is_header(row: Row) -> bool:
    """Column names have no digits, and use these words; a missing clip's row seldom does both."""
    words = ("id", "file", "name", "path", "audio", "wav", "clip", "utt", "key")
    fields = (row.id, *row.columns)
    plain = all(len(text.split()) <= 3 and not any(map(str.isdigit, text)) for text in fields)
    return plain and any(word in row.id.lower().removesuffix(".wav") for word in words)
