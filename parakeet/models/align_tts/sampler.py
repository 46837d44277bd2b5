"""Runs AlignTTS on one sentence. Needs no Paddle."""

import numpy as np

from parakeet.audio.signal import Array
from parakeet.models.align_tts.config import AlignTTSConfig
from parakeet.models.interface import Delivery, Engine, Graph, Utterance
from parakeet.models.sentences import SentenceSampler, padded

STEP = 8  # lengths are multiples of this many tokens or frames


class AlignTTSSampler(SentenceSampler):
    def __init__(self, config: AlignTTSConfig, engine: Engine) -> None:
        super().__init__(config)
        self.longest, mask = config.model.n_positions, (1, 1, None)
        # Durations are rounded, so the smallest error can change them: `encode` stays float32.
        text = ((1, None), mask, *self.speaker_shapes)
        self.encode = engine(Graph("encode", text, self.probe_text))
        frames = ((1, config.model.channels, None), mask)
        self.decode = engine(Graph("decode", frames, self._probe_frames, self.mels_alike))

    def speak(self, ids: np.ndarray, delivery: Delivery, rng: np.random.Generator) -> Utterance:
        speaker = self.speaker_inputs(delivery)
        encoded = self.encode(*padded(ids[None], STEP), *speaker)[0, :, : len(ids)]
        durations = self.durations(encoded[-1], delivery, np.expm1, np.round)
        owners = np.arange(len(ids)).repeat(durations)
        parts = []
        for start in range(0, len(owners), self.longest):
            part = owners[start : start + self.longest]
            inputs = (x[:, :, : self.longest] for x in padded(encoded[None, :-1, part], STEP))
            parts.append(self.decode(*inputs)[0, :, : len(part)])
        return Utterance(durations, mel=np.hstack(parts))

    def _probe_frames(self) -> tuple[Array, ...]:
        hidden = self.encode(*self.probe_text())[:, :-1]
        return padded(hidden.repeat(3, axis=2)[:, :, : self.longest], 1)
