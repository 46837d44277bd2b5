"""The work of the `check` command: all in a corpus that would stop or hurt training."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from parakeet.audio.files import Recording, read_audio
from parakeet.checkpoints.sources import Source, open_model
from parakeet.data.corpus import Clip, has_transcripts, survey_corpus, unread_audio
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.config import Config, TranscribedDataConfig, VoiceConfig
from parakeet.synthesis.aligner import Aligner
from parakeet.synthesis.loading import open_aligner
from parakeet.text import espeak
from parakeet.text.phones import soundless, spoken_words
from parakeet.text.words import check_pace
from parakeet.training.voices import Tokenizer, too_many_tokens

log = logging.getLogger(__name__)

SHORTEST = 0.3  # seconds
LONGEST_SILENCE = 1.5
SILENCE_DB, QUIET_DB = -40, -40  # below a clip's loudest 20 ms; a peak below full scale
FLAT_SAMPLES, CLIPPED_SHARE = 3, 2e-4  # in a row at the peak; and of the clip, in such runs
PHONES_A_SECOND = (4, 25)


def check_corpus(
    folder: Path, source: Source | None, language: str | None, columns: Sequence[str]
) -> Iterator[str]:
    """Yields each problem, after its place. `source` is the model that training will start from."""
    config: Config = VoiceConfig() if source is None else open_model(source).config
    transcribed = isinstance(config.data, TranscribedDataConfig)
    if source is None and not has_transcripts(folder):
        log.info("there are no transcripts, so this corpus can train only a vocoder")
        transcribed = False
    language = language or config.data.language
    texts = _Texts(config, language, known=source is not None) if transcribed else None

    clips, problems = survey_corpus(folder, transcribed, columns)
    yield from problems
    yield from (f"{path}: is not read; convert it to WAV or FLAC" for path in unread_audio(folder))
    usual, wanted = (
        Counter(clip.sample_rate for clip in clips).most_common(1),
        config.data.sample_rate,
    )
    for rate, count in usual:
        if rate < min(wanted, 2 * config.data.fmax):
            yield f"{folder}: {count} clips are at {rate} Hz, too dull for a {wanted} Hz model"
    for clip in tqdm(clips, unit="clip", leave=False, disable=None):
        place = f"{clip.place} ({clip.id})" if clip.place else str(clip.path)
        found = [f"is at {clip.sample_rate} Hz, and most at {usual[0][0]}"] * (
            clip.sample_rate != usual[0][0]
        )
        try:
            recording = read_audio(clip.path)
            found += _sound(recording)
            if texts and any(map(str.isalnum, clip.text)):
                found.extend(texts.problems(clip, recording))
        except ParakeetError as error:
            found.append(str(error))
        yield from (f"{place}: {problem}" for problem in found)
    log.info("checked %d clips, %.1f minutes", len(clips), sum(clip.seconds for clip in clips) / 60)


def _sound(recording: Recording) -> Iterator[str]:
    audio, rate = recording.audio, recording.sample_rate
    if len(audio) < SHORTEST * rate:
        yield f"lasts only {len(audio) / rate:.2f} s"
        return
    if audio.min() == audio.max():
        yield "is silent"
        return
    size = np.abs(audio)
    if (peak := size.max()) < 10 ** (QUIET_DB / 20):
        yield f"is very quiet: its peak is {20 * np.log10(peak):.0f} dB"
        return
    # Audio that clipped and was then turned down is flat below full scale.
    runs = _runs(size >= 0.9995 * peak)
    if (flat := runs[runs >= FLAT_SAMPLES].sum()) > max(
        CLIPPED_SHARE * len(audio), 4 * FLAT_SAMPLES
    ):
        yield f"is clipped: {flat} samples lie flat at its peak"
    step = rate // 50
    levels = audio[: len(audio) // step * step].reshape(-1, step).std(axis=1)
    silences = _runs(levels < levels.max() * 10 ** (SILENCE_DB / 20)) * step / rate
    if silences.max(initial=0) > LONGEST_SILENCE:
        yield f"has {silences.max():.1f} s of silence; trim it"


def _runs(flags: np.ndarray) -> np.ndarray:
    """The lengths of the runs of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[1::2] - edges[::2]


class _Texts:
    def __init__(self, config: Config, language: str, known: bool) -> None:
        """With `known`, the config's symbol table is a trained one."""
        assert isinstance(config.data, TranscribedDataConfig)
        espeak.check_language(language)
        self.data, self.language = config.data, language
        voice = config if isinstance(config, VoiceConfig) else None
        self.tokenizer = voice and Tokenizer(voice.text, language)
        self.known = set(voice.text.symbols) if voice and known else None
        aligner = open_aligner(None)
        english = espeak.family(language) == espeak.family(aligner.config.data.language)
        self.aligner = (
            Aligner(aligner, Runtime.choose("cpu", "auto", "auto", None)) if english else None
        )

    def problems(self, clip: Clip, recording: Recording) -> Iterator[str]:
        check_pace(clip.text, clip.seconds)
        if mute := soundless(clip.text, self.language):
            yield f"has no phonemes for {', '.join(map(repr, mute))}"
        if clip.seconds > self.data.max_seconds:
            yield f"lasts {clip.seconds:.0f} s; a voice learns from up to {self.data.max_seconds:g}"
        elif self.tokenizer:
            if crowded := too_many_tokens(clip, self.tokenizer.count(clip.text), self.data):
                raise ParakeetError(crowded)
            if self.known is not None and (new := self.tokenizer.symbols - self.known):
                self.known |= new
                yield f"is the first with {' '.join(sorted(new))}, which the voice has never learnt"
        if recording.audio.min() == recording.audio.max():
            return
        if self.aligner:
            alignment = self.aligner.align(recording.audio, recording.sample_rate, clip.text)
            if alignment.doubtful:
                yield f"the transcript seems not to fit the audio: it scores {alignment.score:.1f}"
        else:
            pace = (
                sum(len(word.phones) for word in spoken_words(clip.text, self.language))
                / clip.seconds
            )
            if clip.seconds > 2 and not PHONES_A_SECOND[0] <= pace <= PHONES_A_SECOND[1]:
                yield f"the transcript seems not to fit the audio: {pace:.0f} phones a second"
