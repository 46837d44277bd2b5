"""A folder of recordings, checked before anything trains on it."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from parakeet.audio.files import AUDIO_SUFFIXES, UNREAD_SUFFIXES, find_files, inspect_audio
from parakeet.data.columns import read_entries
from parakeet.data.metadata import read_utf8
from parakeet.errors import ParakeetError, listing

log = logging.getLogger(__name__)

METADATA = "metadata.csv"
TRANSCRIPT_SUFFIXES = (".txt", ".lab")


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    seconds: float
    sample_rate: int
    text: str = ""
    speaker: str = ""
    place: str = ""  # for messages: "metadata.csv, line 7", or the transcript's file


@dataclass(frozen=True)
class _Listed:
    """A clip before its audio is opened. Without a path it is only a problem."""

    place: str
    path: Path | None
    text: str = ""
    speaker: str = ""
    problem: str = ""


def read_corpus(
    folder: Path,
    transcribed: bool = False,
    columns: Sequence[str] = (),
    check: Callable[[Clip], str | None] | None = None,
) -> list[Clip]:
    """The clips that `metadata.csv` lists or, without one, all the audio in the folder.

    With `transcribed`, each clip must have a transcript. `columns` names the metadata's columns;
    `("speaker",)` takes speakers from the top folders instead. `check` sees each clip that is
    otherwise sound, and may return a problem, which is listed with the rest after the clip's place.
    """
    clips, problems = survey_corpus(folder, transcribed, columns, check)
    if problems:
        raise ParakeetError(listing(f"the corpus {folder} needs mending", problems))
    if unread := unread_audio(folder):
        log.warning(
            "leaving out %d files such as %s; convert them to WAV or FLAC", len(unread), unread[0]
        )
    return clips


def unread_audio(folder: Path) -> list[Path]:
    """Recordings in formats that are not read, unless a converted copy lies beside them."""
    files = find_files(corpus_folder(folder), (*AUDIO_SUFFIXES, *UNREAD_SUFFIXES))
    read = {path.stem for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    return [path for path in files if path.stem not in read]


def has_transcripts(folder: Path) -> bool:
    files = find_files(corpus_folder(folder), (*AUDIO_SUFFIXES, *TRANSCRIPT_SUFFIXES, METADATA))
    stems = {path.with_suffix("") for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    texts = (path for path in files if path.suffix.lower() not in AUDIO_SUFFIXES)
    return any(path.name.lower() == METADATA or path.with_suffix("") in stems for path in texts)


def corpus_folder(path: Path) -> Path:
    """A corpus may be named by its metadata file."""
    folder = path.parent if path.name.lower() == METADATA and path.is_file() else path
    if not folder.is_dir():
        raise ParakeetError(f"the corpus {folder} is not a folder")
    return folder


def survey_corpus(
    folder: Path,
    transcribed: bool,
    columns: Sequence[str],
    check: Callable[[Clip], str | None] | None = None,
) -> tuple[list[Clip], list[str]]:
    """As `read_corpus`, but returns the problems beside the clips whose audio opens."""
    folder = corpus_folder(folder)
    files = find_files(folder, AUDIO_SUFFIXES)
    if not files:
        advice = "".join(
            f"; convert files such as {x.name} to one of those" for x in unread_audio(folder)[:1]
        )
        raise ParakeetError(
            f"the corpus {folder} has no audio ({', '.join(AUDIO_SUFFIXES)}){advice}"
        )

    by_folder = transcribed and tuple(columns) == ("speaker",)
    columns = () if tuple(columns) == ("speaker",) else columns
    if metadata := next((file for file in folder.iterdir() if file.name.lower() == METADATA), None):
        listed = _from_metadata(metadata, files, transcribed, columns)
    elif not transcribed:
        listed = (_Listed("", path) for path in files)
    elif columns:
        raise ParakeetError(
            f"data.columns is [{', '.join(columns)}], but {folder} has no {METADATA}; leave it "
            "out, or use [speaker] if each top folder holds one speaker"
        )
    else:
        listed = _from_transcripts(folder, files)

    clips, problems = [], []
    ids: dict[str, Clip] = {}
    speakers: dict[str, Clip] = {}
    for item in listed:
        found = [item.problem]
        try:
            if item.path:
                clip = _clip(item, item.path, folder, by_folder)
                if transcribed and not item.problem:
                    found.append(_problem(clip, by_folder, ids, speakers))
                if check and not any(found):
                    found.append(check(clip) or "")
                clips.append(clip)
        except ParakeetError as error:
            found.append(str(error))
        problems += [f"{item.place}: {text}" if item.place else text for text in found if text]
    if not (clips or problems):
        raise ParakeetError(f"{metadata} names none of the audio files in {folder}")
    if not problems and (unlisted := len(files) - len(clips)):
        log.info("leaving out %d audio files that %s does not list", unlisted, METADATA)
    return clips, problems


def _clip(item: _Listed, path: Path, folder: Path, by_folder: bool) -> Clip:
    header = inspect_audio(path)
    name = path.relative_to(folder).with_suffix("").as_posix().removeprefix("wavs/")
    speaker = name.rpartition("/")[0].partition("/")[0] if by_folder else item.speaker
    text, speaker = (
        unicodedata.normalize("NFC", " ".join(x.split())) for x in (item.text, speaker)
    )
    return Clip(name, path, header.seconds, header.sample_rate, text, speaker, item.place)


def _problem(clip: Clip, by_folder: bool, ids: dict[str, Clip], speakers: dict[str, Clip]) -> str:
    """`ids` and `speakers` collect the first clip of each."""
    if (first := ids.setdefault(clip.id, clip)) is not clip:
        return f"{clip.path.name} and {first.path.name} share the id {clip.id}; rename one"
    person = unicodedata.normalize("NFKC", clip.speaker).casefold().rstrip(".")
    if (first := speakers.setdefault(person, clip)).speaker != clip.speaker:
        return f"the speaker {clip.speaker} is {first.speaker} in {first.place}; use one spelling"
    if by_folder and not clip.speaker:
        return f"{clip.path.name} is in no speaker's folder, and data.columns is [speaker]"
    return ""


def _wordless(text: str, name: str) -> str:
    if any(map(str.isalnum, text)):
        return ""
    content = f"has no words: {text.strip()!r:.40}" if text.strip() else "is empty"
    return f"the transcript of {name} {content}"


def _from_metadata(
    metadata: Path, files: list[Path], transcribed: bool, columns: Sequence[str]
) -> Iterator[_Listed]:
    folder = metadata.parent
    by_name = defaultdict(list)
    for path in files:  # under every tail of its path, with and without the suffix
        parts = path.relative_to(folder).parts
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            by_name[_key(tail)].append(path)
            by_name[_key(tail.removesuffix(path.suffix))].append(path)
    root = _key(str(folder.absolute())) + "/"

    def candidates(name: str) -> list[Path]:
        paths = by_name.get(_key(name).removeprefix(root), [])
        exact = [path for path in paths if Path(name).name in (path.name, path.stem)] or paths
        return [path for path in exact if path.parent == folder / "wavs"] or exact

    lines: dict[Path, int] = {}
    for entry in read_entries(metadata, lambda name: bool(candidates(name)), transcribed, columns):
        place, paths = f"{metadata.name}, line {entry.line}", candidates(entry.id)
        if not paths:
            yield _Listed(place, None, problem=f"no audio file is named {entry.id!r:.80}")
        elif len(paths) > 1:
            choices = " or ".join(str(path.relative_to(folder)) for path in paths)
            yield _Listed(place, None, problem=f"{entry.id} could be {choices}; write which")
        elif (first := lines.setdefault(paths[0], entry.line)) != entry.line:
            yield _Listed(place, None, problem=f"{entry.id} is repeated from line {first}")
        else:
            problem = entry.problem or (_wordless(entry.text, entry.id) if transcribed else "")
            yield _Listed(place, paths[0], entry.text, entry.speaker, problem)


def _from_transcripts(folder: Path, files: list[Path]) -> Iterator[_Listed]:
    beside = defaultdict(list)
    for path in find_files(folder, TRANSCRIPT_SUFFIXES):
        beside[_key(str(path.with_suffix("")))].append(path)
    found = {path: beside.get(_key(str(path.with_suffix(""))), []) for path in files}
    if not any(found.values()):
        raise ParakeetError(
            f"the corpus {folder} has no transcripts; add a {METADATA} with a line id|text for "
            "each clip, or a .txt or .lab file beside each recording"
        )
    for path, transcripts in found.items():
        transcripts = [file for file in transcripts if file.stem == path.stem] or transcripts
        place = (transcripts or [path])[0].relative_to(folder).as_posix()
        try:
            text = _transcript(transcripts, path)
            yield _Listed(place, path, text, problem=_wordless(text, path.name))
        except ParakeetError as error:
            yield _Listed(place, path, problem=str(error))


def _transcript(files: list[Path], audio: Path) -> str:
    texts = {" ".join(read_utf8(file).split()) for file in files}
    if not texts:
        raise ParakeetError(f"no transcript; write it in {audio.stem}.txt, beside the audio")
    if len(texts) > 1:
        raise ParakeetError(f"{' and '.join(file.name for file in files)} differ; keep one")
    if re.match(r"0(\.0+)? [\d.]{3,} ", text := texts.pop()):  # HTK, TIMIT and Audacity labels
        raise ParakeetError(f"{text!r:.40} starts with times; keep only the spoken words")
    return text


def _key(name: str) -> str:
    """The same for a name as Linux, macOS and Windows spell it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()
