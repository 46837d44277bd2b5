"""Makes the corpus of aligner-en: a few voices, each clip in another throat and another room."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import parakeet
from parakeet.audio.files import read_audio, write_audio
from parakeet.audio.signal import Array, resample
from parakeet.data.corpus import read_corpus

RATE = 16000
SENTENCES = {"en_US-john-medium": 200, "en_US-ljspeech-medium": 60, "en_GB-cori-high": 80}
COPIES = 3  # of each real recording
HELD_OUT = 8  # the first real recordings


def sources(data: Path, texts: list[str], rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    for clip in read_corpus(data, transcribed=True)[HELD_OUT:]:
        recording = read_audio(clip.path)
        yield from [(clip.text, resample(recording.audio, recording.sample_rate, RATE))] * COPIES
    for name, count in SENTENCES.items():
        voice = parakeet.load(name)
        for text in rng.choice(texts, count, replace=False).tolist():
            speech = voice.say(text, speed=rng.uniform(0.85, 1.1))
            yield text, resample(speech.audio, speech.sample_rate, RATE)


def altered(audio: Array, rng: np.random.Generator) -> Array:
    audio = resample(audio, round(RATE * rng.uniform(0.88, 1.12)), RATE)  # moves the formants
    audio = np.pad(audio, rng.integers(RATE // 4, size=2))
    if rng.random() < 0.25:  # a room
        echo = 0.02 * rng.standard_normal(2000) * np.exp(-np.arange(2000) / rng.uniform(100, 500))
        audio = audio + np.convolve(audio, echo)[: len(audio)]
    noise = np.convolve(
        rng.standard_normal(len(audio)), rng.uniform(0, 0.9) ** np.arange(30), "same"
    )
    audio = audio + noise * audio.std() / noise.std() * 10 ** (-rng.uniform(22, 70) / 20)
    if rng.random() < 0.1:  # a telephone
        audio = resample(resample(audio, RATE, 8000), 8000, RATE)
    return 0.9 * audio / np.abs(audio).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="real recordings, with their text")
    parser.add_argument("--texts", type=Path, required=True, help="LJ Speech's metadata.csv")
    parser.add_argument("--output", type=Path, required=True, help="a new folder")
    args = parser.parse_args()
    texts = [x.split("|")[-1] for x in args.texts.read_text("utf-8-sig").splitlines()[HELD_OUT:]]
    rng, lines = np.random.default_rng(0), []
    args.output.mkdir(parents=True)
    for number, (text, audio) in enumerate(sources(args.data, texts, rng)):
        write_audio(args.output / f"wavs/{number}.flac", [altered(audio, rng)], RATE)
        lines.append(f"{number}|{text}\n")
    (args.output / "metadata.csv").write_text("".join(rng.permutation(lines)), "utf-8")


if __name__ == "__main__":
    main()
