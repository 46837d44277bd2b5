"""Runs Glow-TTS on one sentence. Needs no Paddle."""

import numpy as np

from parakeet.audio.signal import Array, chunks
from parakeet.models.glow_tts.config import GlowTTSConfig
from parakeet.models.interface import Delivery, Engine, Graph, Utterance
from parakeet.models.sentences import TOKEN_STEP, SentenceSampler, draw, padded

STEP = 8  # the decoder's lengths are multiples of this many steps
CHUNK_STEPS = 2048


class GlowTTSSampler(SentenceSampler):
    def __init__(self, config: GlowTTSConfig, engine: Engine) -> None:
        super().__init__(config)
        self.model = config.model
        rest = ((1, 1, None), *self.speaker_shapes)
        # Durations are rounded, so the smallest error can change them: `encode` stays float32.
        self.encode = engine(Graph("encode", ((1, None), *rest), self.probe_text))
        frames = (1, self.recipe.n_mels, None)
        self.decode = engine(Graph("decode", (frames, *rest), self._probe_prior, self.mels_alike))

    def speak(self, ids: np.ndarray, delivery: Delivery, rng: np.random.Generator) -> Utterance:
        speaker, squeeze = self.speaker_inputs(delivery), self.model.n_squeeze
        encoded = self.encode(*padded(ids[None], TOKEN_STEP), *speaker)[0, :, : len(ids)]
        durations = self.durations(encoded[-1], delivery, np.expm1, np.ceil)
        mean, log_scale = np.split(encoded[:-1], 2)
        z = draw(mean, log_scale, durations, delivery.noise_scale, rng)
        # Frames that do not fill a step are dropped, unless they are all that there is.
        z = np.pad(z, [(0, 0), (0, max(squeeze - z.shape[1], 0))], "edge")
        parts = []
        for chunk in chunks(z.shape[1] // squeeze, CHUNK_STEPS, self.model.flow_reach):
            window, kept = (
                slice(x.start * squeeze, x.stop * squeeze) for x in (chunk.window, chunk.kept)
            )
            parts.append(
                self.decode(*padded(z[None, :, window], STEP * squeeze), *speaker)[0, :, kept]
            )
        return Utterance(durations, mel=np.hstack(parts))

    def _probe_prior(self) -> tuple[Array, ...]:
        mean, log_scale = np.split(self.encode(*self.probe_text())[0, :-1], 2)
        durations = np.full(mean.shape[1], self.model.n_squeeze)
        z = draw(mean, log_scale, durations, 0.3, np.random.default_rng(0))
        return *padded(z[None], 1), *self.some_speaker
