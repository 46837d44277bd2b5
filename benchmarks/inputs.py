"""The benchmark's texts and recordings, made from the sample corpus."""

import itertools
from pathlib import Path

import numpy as np
import soundfile
from timing import FRAMES_PER_TOKEN, RATE, frames_in

from parakeet.audio.files import read_audio
from parakeet.data.corpus import read_corpus

CLIPS = read_corpus(Path(__file__).parents[1] / "examples/sample_corpus", transcribed=True)
SENTENCE = (
    "When the rain had stopped, the children carried their paper boats down to the river "
    "and raced them as far as the old stone bridge."
)


def recordings(folder: Path) -> list[Path]:
    """Speech of 1 s, 30 s and 300 s, and a folder with the last in 200 parts of unequal length."""
    audio = np.resize(np.concatenate([read_audio(x.path).audio for x in CLIPS]), 300 * RATE)
    files = {folder / f"{seconds} s.wav": audio[: seconds * RATE] for seconds in (1, 30, 300)}
    ends = np.random.default_rng(0).uniform(1, 3, 200).cumsum()
    parts = np.split(audio, (ends[:-1] / ends[-1] * len(audio)).astype(int))
    (many := folder / "parts").mkdir()
    for path, samples in (files | {many / f"{i}.wav": x for i, x in enumerate(parts)}).items():
        soundfile.write(path, samples, RATE)
    return [*files, many]


def texts(folder: Path) -> list[Path]:
    """1, 2,000 and 20,000 words without a full stop, and 2,000 in about 200 sentences."""
    cycle = itertools.cycle(" ".join(clip.text for clip in CLIPS).split())
    words = [word.strip(".!?") for word in itertools.islice(cycle, 20_000)]
    ends = np.random.default_rng(0).integers(4, 17, len(words)).cumsum()
    sentences = [" ".join(x).capitalize() for x in np.split(words[:2000], ends[ends < 2000])]
    contents = [*(" ".join(words[:n]) for n in (1, 2000, 20_000)), ".\n".join(sentences)]
    for index, text in enumerate(contents):
        (folder / f"{index}.txt").write_text(text.replace(",.", "."))
    return [folder / f"{index}.txt" for index in range(len(contents))]


def noise_corpus(parent: Path, seconds: float) -> Path:
    """Clips of one length, with a character for every five frames."""
    (folder := parent / f"noise {seconds}").mkdir(exist_ok=True)
    text = (SENTENCE * 3)[: frames_in(seconds) // FRAMES_PER_TOKEN - 2]
    for index in range(4):
        noise = np.random.default_rng(index).normal(0, 0.1, round(seconds * RATE))
        soundfile.write(folder / f"{index}.wav", noise, RATE)
        (folder / f"{index}.txt").write_text(text)
    return folder


def speech_corpus(parent: Path, copies: int) -> Path:
    (folder := parent / f"speech {copies}/wavs").mkdir(parents=True)
    for index, clip in enumerate(CLIPS * copies):
        path = folder / f"{index}.wav"
        if index < len(CLIPS):
            soundfile.write(path, read_audio(clip.path).audio, clip.sample_rate)
        else:
            path.hardlink_to(folder / f"{index % len(CLIPS)}.wav")
    lines = [f"{index}|{clip.text}\n" for index, clip in enumerate(CLIPS * copies)]
    folder.with_name("metadata.csv").write_text("".join(lines))
    return folder.parent
