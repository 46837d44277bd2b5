"""The work of the `say` command."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from parakeet.audio import files
from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError
from parakeet.storage import read_limited, read_text
from parakeet.synthesis.timestamps import Word, check_path, write_timestamps
from parakeet.synthesis.voice import Voice

STANDARD = Path("-")


def text_to_say(text: str | None, file: Path | None) -> str:
    if text is not None and file:
        raise ParakeetError("give the text as an argument or with --file, not both")
    if file and file != STANDARD:
        return read_text(file)
    if text not in (None, "-"):
        return str(text)
    if text is None and not file and sys.stdin.isatty():
        raise ParakeetError("there is no text: give it as an argument, with --file, or on a pipe")
    stream = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig")
    try:
        return read_limited(stream, "standard input")
    finally:
        stream.detach()


def say_to_file(
    text: str,
    output: Path,
    timestamps: Path | None,
    raw: bool,
    load: Callable[[], Voice],
    speaker: str | None,
    **options: Any,
) -> None:
    """Writes audio as it is made, so memory does not grow with the text. `-` is standard output."""
    if output == STANDARD and sys.stdout.isatty():
        raise ParakeetError("standard output is a terminal; pipe it, or name a file with -o")
    if output != STANDARD and (raw or output.suffix.lower() not in files.WRITTEN_FORMATS):
        raise ParakeetError(f"the output {output} must end in .wav or .flac; --raw needs `-o -`")
    if timestamps:
        check_path(timestamps)
    if not text.strip():
        raise ParakeetError("the text is empty")
    chosen = files.read_array(Path(speaker)) if speaker and speaker.endswith(".npy") else speaker
    voice = load()
    stream = voice.stream(text, chosen, hurry=raw, **options)
    words: list[Word] = []

    def chunks() -> Iterator[Array]:
        with tqdm(total=len(text.split()), unit="word", delay=2, leave=False, disable=None) as bar:
            for chunk in stream:
                words.extend(chunk.words)
                bar.update(len(chunk.words))
                yield chunk.audio

    if raw:
        for audio in chunks():
            sys.stdout.buffer.write(files.to_pcm(audio).tobytes())
            sys.stdout.buffer.flush()
    elif output == STANDARD:  # a WAV's header has its length, which is known only at the end
        with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
            files.write_audio(Path(scratch, "speech.wav"), chunks(), voice.sample_rate)
            with Path(scratch, "speech.wav").open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
    else:
        files.write_audio(output, chunks(), voice.sample_rate)
    if timestamps:
        write_timestamps(timestamps, words)
