"""Finding, reading and writing audio and mel files. All audio from a disk enters here."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from parakeet.audio.signal import MAX_HOURS, Array, as_audio, check_rate
from parakeet.errors import ParakeetError
from parakeet.storage import replacing

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".aif", ".aiff")
# What phones and video tools write, and libsndfile cannot read.
UNREAD_SUFFIXES = (".m4a", ".aac", ".wma", ".amr", ".3gp", ".mp4", ".webm")
WRITTEN_FORMATS = {".wav": "WAV", ".flac": "FLAC"}
MAX_SAMPLES = MAX_HOURS * 3600 * 48000 * 2  # in all of a file's channels
MAX_WAV_SAMPLES = 2**31 - 1024
SOFTWARE = "Parakeet"
# Programs that write to a pipe cannot know the length, and declare about 2 or 4 GiB.
UNKNOWN_LENGTH = 0x7FFF0000


@dataclass(frozen=True)
class Recording:
    audio: Array
    sample_rate: int


@dataclass(frozen=True)
class Header:
    seconds: float
    sample_rate: int


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files of those kinds at any depth, in name order, hidden ones aside."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(folders)
            if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in visited
        ]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(path for path in found if path.name.lower().endswith(tuple(suffixes)))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def read_audio(path: Path) -> Recording:
    with _opened(path) as file:
        samples = file.read(dtype="float32", always_2d=True)
        if len(samples) < file.frames - file.samplerate // 10:  # an MP3's length is an estimate
            raise ParakeetError(f"{path} is cut off after {len(samples)} of {file.frames} samples")
        return Recording(as_audio(samples.mean(axis=1), path), file.samplerate)


def inspect_audio(path: Path) -> Header:
    """Raises what `read_audio` would, as far as that is known without decoding a whole file."""
    with _opened(path) as file:
        file.seek(file.frames - 1)
        # Only floats can be NaN, and only decoding tells why a file ends early.
        if file.subtype in ("FLOAT", "DOUBLE") or not len(file.read(1)):
            read_audio(path)
        return Header(file.frames / file.samplerate, file.samplerate)


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    cause = "is not audio in a format that Parakeet reads (WAV, FLAC, MP3, Ogg, AIFF)"
    try:
        with path.open("rb") as raw:
            if os.fstat(raw.fileno()).st_size == 0:
                raise ParakeetError(f"{path} is empty")
            with soundfile.SoundFile(raw) as file:
                cause = "is cut off or damaged"
                _check_header(file, path)
                yield file
    except soundfile.LibsndfileError as error:
        raise ParakeetError(f"{path} {cause}: {error.error_string}") from None
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror}") from None


def _check_header(file: soundfile.SoundFile, path: Path) -> None:
    # libsndfile reads what is left of a cut-off file, and tells only its log.
    sizes = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", file.extra_info)
    if sizes and int(sizes[2]) + 1 < int(sizes[1]) < UNKNOWN_LENGTH:
        raise ParakeetError(f"{path} is cut off after {sizes[2]} of {sizes[1]} bytes of audio")
    if re.search(r"lacks an end-of-stream|Junk after the last page", file.extra_info):
        raise ParakeetError(f"{path} is cut off: its Ogg stream has no end")
    if file.frames == 0:
        raise ParakeetError(f"{path} has no samples")
    check_rate(file.samplerate, path)
    if file.frames > MAX_HOURS * 3600 * file.samplerate:
        raise ParakeetError(f"{path} is longer than {MAX_HOURS} hours; cut it into parts")
    if file.frames * file.channels > MAX_SAMPLES:
        raise ParakeetError(f"{path} has over {MAX_SAMPLES:,} samples; cut it into parts")


def to_pcm(audio: Array) -> np.ndarray:
    """16-bit samples, limited to full scale."""
    return np.rint(audio.clip(-1, 1) * 32767).astype("<i2")


def write_audio(path: Path, chunks: Iterable[Array], sample_rate: int) -> None:
    """Writes 16-bit audio as it comes, in the format that the suffix names."""
    kind = WRITTEN_FORMATS[path.suffix.lower()]
    with replacing(path) as partial, partial.open("rb+") as raw:
        try:
            with soundfile.SoundFile(
                raw.fileno(), "w", sample_rate, 1, "PCM_16", format=kind, closefd=False
            ) as file:
                file.software = SOFTWARE
                for audio in chunks:
                    if kind == "WAV" and file.frames + len(audio) > MAX_WAV_SAMPLES:
                        raise ParakeetError(f"{path} would pass WAV's 4 GiB; write a .flac file")
                    file.write(to_pcm(audio))
        except (soundfile.LibsndfileError, AssertionError) as error:  # the second: a short write
            raise OSError(f"is the disk full? {error}") from None


def is_foreign_audio(path: Path) -> bool:
    """Whether `path` holds audio that Parakeet did not write, and so could not write again."""
    try:
        with _opened(path) as file:
            return not file.software.startswith(SOFTWARE)
    except ParakeetError:
        return False


def read_array(path: Path) -> np.ndarray:
    """Maps a `.npy` file, so that its header cannot ask for more memory than the file holds."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise ParakeetError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # a damaged header fails in several ways inside Python's parser
        cause = "holds pickled objects" if "objects" in str(error) else "is cut off or not NumPy's"
        raise ParakeetError(f"{path} {cause}; save a plain array with numpy.save") from None


def write_array(path: Path, array: np.ndarray) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.save(file, array, allow_pickle=False)
