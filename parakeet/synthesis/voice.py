"""Text to speech, whatever the model."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parakeet.audio.conversion import convert_mel
from parakeet.audio.signal import Array
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.config import VoiceConfig
from parakeet.models.interface import Delivery, Utterance
from parakeet.models.registry import Model
from parakeet.synthesis.loaded import LoadedModel, check_ranges
from parakeet.synthesis.timestamps import Word
from parakeet.synthesis.vocoder import Vocoder
from parakeet.text.frontend import Frontend, Pause

Speaker = str | int | ArrayLike | None

SENTENCE_GAP = 0.2  # seconds of silence between sentences, unless the text asks for a pause
MAX_IDS = 4000  # attention's memory grows with the square


@dataclass(frozen=True)
class Speech:
    audio: Array
    sample_rate: int
    words: tuple[Word, ...] = ()  # in a stream, a sentence's words come with its first chunk


@dataclass(frozen=True)
class Inference:
    durations: np.ndarray  # frames for each id
    mel: Array | None  # in the voice's own recipe, from a voice that needs a vocoder
    _chunks: Iterable[Array] = dataclasses.field(repr=False)

    @functools.cached_property
    def audio(self) -> Array:
        """A vocoder runs only once this is asked for."""
        return np.concatenate(list(self._chunks))


class Voice(LoadedModel):
    """A loaded voice. `say`, `stream` and `infer` take the same options:

    speaker: a name, an id or a vector. speed: 2 is twice as fast. seed: None draws new noise.
    noise_scale, duration_noise_scale: how much the sound and the rhythm vary.
    max_frames: cuts each sentence off there. The last three default to the checkpoint's.
    """

    config: VoiceConfig

    def __init__(self, model: Model, runtime: Runtime, vocoder: Vocoder | None = None) -> None:
        super().__init__(model, runtime)
        self.vocoder = vocoder
        if vocoder:
            self.sample_rate = vocoder.sample_rate
        self.speakers = self.config.model.speakers
        self._vectors = model.weights.get("speakers.weight")
        self._frontend = Frontend(self.config.text, self.config.data.language)

    def say(
        self,
        text: str,
        speaker: Speaker = None,
        speed: float = 1.0,
        seed: int | None = 0,
        **options: Any,
    ) -> Speech:
        chunks = list(self.stream(text, speaker, speed, seed, hurry=False, **options))
        words = tuple(word for chunk in chunks for word in chunk.words)
        return Speech(np.concatenate([chunk.audio for chunk in chunks]), self.sample_rate, words)

    def stream(
        self,
        text: str,
        speaker: Speaker = None,
        speed: float = 1.0,
        seed: int | None = 0,
        hurry: bool = True,
        **options: Any,
    ) -> Iterator[Speech]:
        """The audio of `say`, as it is made. `hurry` starts with a short chunk, at a small cost."""
        delivery = self._delivery(speaker, speed, seed, **options)
        delivery = dataclasses.replace(delivery, hurry=hurry)
        return self._chunks(self._frontend.read(text), delivery, np.random.default_rng(seed))

    def encode(self, text: str) -> list[int]:
        """One sentence's ids, as the model was trained on."""
        return self._frontend.encode(text)

    def infer(
        self,
        ids: ArrayLike,
        speaker: Speaker = None,
        speed: float = 1.0,
        seed: int | None = 0,
        **options: Any,
    ) -> Inference:
        ids, rows = np.asarray(ids), self.config.model.n_symbols
        if not (ids.ndim == 1 and 0 < len(ids) <= MAX_IDS and ids.dtype.kind in "iu"):
            raise ParakeetError(f"ids must be a list of 1 to {MAX_IDS} whole numbers")
        if ids.min() < 0 or ids.max() >= rows:
            raise ParakeetError(f"ids run from {ids.min()} to {ids.max()}, not in 0 to {rows - 1}")
        delivery = self._delivery(speaker, speed, seed, **options)
        utterance = self._speak(ids, delivery, np.random.default_rng(seed))
        chunks = utterance.chunks if self.vocoder else list(utterance.chunks)
        return Inference(utterance.durations, utterance.mel, chunks)

    def _speak(
        self, ids: Sequence[int] | np.ndarray, delivery: Delivery, rng: np.random.Generator
    ) -> Utterance:
        utterance = self._sampler.speak(np.asarray(ids, np.int64), delivery, rng)
        if self.vocoder is None:
            return Utterance(utterance.durations, map(self._finite, utterance.chunks))
        mel, seed = self._finite(utterance.mel), int(rng.integers(2**63))
        return Utterance(utterance.durations, self._vocode(self.vocoder, mel, seed), mel)

    def _vocode(self, vocoder: Vocoder, mel: Array, seed: int) -> Iterator[Array]:
        yield from vocoder.stream(convert_mel(mel, self.recipe, vocoder.recipe), seed)

    def _chunks(
        self, parts: Iterator[Any], delivery: Delivery, rng: np.random.Generator
    ) -> Iterator[Speech]:
        rate, position, gap = self.sample_rate, 0, 0.0
        for part in parts:
            pause = part.seconds if isinstance(part, Pause) else gap
            if samples := round(pause * rate):
                yield Speech(np.zeros(samples, np.float32), rate)
            position, gap = position + samples, 0.0
            if isinstance(part, Pause):
                continue
            utterance = self._speak(part.ids, delivery, rng)
            frames = np.concatenate([[0], utterance.durations.cumsum()])
            if utterance.mel is not None:  # Glow-TTS drops a last odd frame
                frames = frames.clip(max=utterance.mel.shape[1])
            edges = position + frames * self.hop_length * rate / self.recipe.sample_rate
            words = tuple(
                Word(span.text, float(edges[span.start] / rate), float(edges[span.stop] / rate))
                for span in part.words
                if edges[span.start] < edges[-1]  # or max_frames cut it off
            )
            for audio in utterance.chunks:
                yield Speech(audio, rate, words)
                position, words = position + len(audio), ()
            gap = SENTENCE_GAP / delivery.speed
            delivery = dataclasses.replace(delivery, hurry=False)

    def _delivery(
        self,
        speaker: Speaker,
        speed: float,
        seed: int | None,
        noise_scale: float | None = None,
        duration_noise_scale: float | None = None,
        max_frames: int | None = None,
    ) -> Delivery:
        scales = {"noise_scale": noise_scale, "duration_noise_scale": duration_noise_scale}
        check_ranges(speed=speed, seed=seed, max_frames=max_frames, **scales)
        usual = self.config.synthesis
        return Delivery(
            self._vector(usual.speaker if speaker is None else speaker),
            speed,
            usual.noise_scale if noise_scale is None else noise_scale,
            usual.duration_noise_scale if duration_noise_scale is None else duration_noise_scale,
            max_frames or usual.max_frames or None,
        )

    def _vector(self, speaker: Speaker) -> Array | None:
        """Names win over ids, since some corpora name their speakers by number."""
        model = self.config.model
        if isinstance(speaker, str | Integral):
            index = -1
            if speaker in self.speakers:
                index = self.speakers.index(speaker)
            elif str(speaker).isdecimal():
                index = int(str(speaker))
            if index == 0 and not model.speaker_channels:
                return None
            if self._vectors is not None and 0 <= index < len(self.speakers):
                return self._vectors[index]
            raise ParakeetError(f"{self.name} has no speaker {speaker!r}. {self._choices()}")
        vector = np.asarray(speaker).squeeze()
        fits = vector.dtype.kind in "fiu" and vector.shape == (model.speaker_channels,)
        if not (fits and np.isfinite(vector).all() and vector.any()):
            raise ParakeetError(f"this is not a speaker of {self.name}. {self._choices()}")
        return (vector / np.linalg.norm(vector) if model.d_vectors else vector).astype(np.float32)

    def _choices(self) -> str:
        if not (width := self.config.model.speaker_channels):
            return "It has only one"
        names = ", ".join(self.speakers[:20]) + ", ..." * (len(self.speakers) > 20)
        listed = f"a name ({names}), an id below {len(self.speakers)}, or " * bool(names)
        return f"Give {listed}a vector of {width} numbers"
