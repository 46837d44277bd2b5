"""A recording and its text in; the times of its words and phones out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parakeet.audio.signal import as_audio, check_rate, resample
from parakeet.errors import ParakeetError
from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.aligner.tokens import GAP
from parakeet.synthesis.loaded import LoadedModel
from parakeet.synthesis.timestamps import Word
from parakeet.text.phones import spoken_words
from parakeet.text.words import check_pace

SHORTEST = 0.001  # seconds
DOUBTFUL = -4.5  # right transcripts score about -2, and those of other clips about -8


@dataclass(frozen=True)
class Alignment:
    """Times are in seconds. What lies between two words is a pause."""

    words: tuple[Word, ...]
    phones: tuple[Word, ...]
    seconds: float
    score: float  # 0 at best: the mean log-ratio of each frame's state to the likeliest of all

    @property
    def doubtful(self) -> bool:
        """Whether the text seems wrong. A word or two says little, so it takes a lower score."""
        spoken = sum(word.end - word.start for word in self.words)
        return self.score < DOUBTFUL * (1 + 0.6 / spoken)


class Aligner(LoadedModel):
    config: AlignerConfig

    def align(self, audio: ArrayLike, sample_rate: int, text: str) -> Alignment:
        samples = as_audio(audio)
        check_rate(sample_rate)
        check_pace(text, seconds := len(samples) / sample_rate)
        words = spoken_words(text, self.config.data.language)
        if not words:
            raise ParakeetError(f"there is nothing to align: the text {text!r:.60} has no words")
        resampled = resample(samples, sample_rate, self.sample_rate)
        if resampled.min() == resampled.max():
            raise ParakeetError("there is nothing to align: the audio is silent")
        path = self._sampler.align(resampled, words)

        lead = self.config.data.lead(len(resampled))
        edges = (np.arange(len(path.phones) + 1) * self.hop_length - lead) / self.sample_rate
        edges -= self.config.synthesis.lag
        least = np.arange(len(edges)) * SHORTEST  # so that no frame is squeezed out at the ends
        edges = edges.clip(least, seconds - least[::-1])
        edges[[0, -1]] = 0, seconds
        spoken = np.flatnonzero(path.phones != GAP)
        names = [phone for word in words for phone in word.phones]
        firsts, lasts = (
            np.searchsorted(path.phones[spoken], np.arange(len(names)), side)
            for side in ("left", "right")
        )
        phones = tuple(
            map(Word, names, edges[spoken[firsts]].tolist(), edges[spoken[lasts - 1] + 1].tolist())
        )
        stops = np.cumsum([len(word.phones) for word in words])
        timed = tuple(
            Word(word.text, phones[stop - len(word.phones)].start, phones[stop - 1].end)
            for word, stop in zip(words, stops, strict=True)
        )
        # Speech that the text lacks lands in pauses, so they count, but their length does not.
        return Alignment(timed, phones, seconds, -float(path.misfit.sum()) / len(spoken))
