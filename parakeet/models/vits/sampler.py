"""Runs VITS on one sentence, in exact chunks. Needs no Paddle."""

from collections.abc import Iterator

import numpy as np

from parakeet.audio.signal import Array, windows
from parakeet.models.interface import Delivery, Engine, Graph, Utterance, same_signal
from parakeet.models.sentences import FRAME_STEP, TOKEN_STEP, SentenceSampler, draw, padded
from parakeet.models.vits.config import VITSConfig

FLOW_FRAMES = range(96, 1025, FRAME_STEP)
DECODER_FRAMES = (48, *range(64, 257, FRAME_STEP))


class VITSSampler(SentenceSampler):
    def __init__(self, config: VITSConfig, engine: Engine) -> None:
        super().__init__(config)
        self.model, self.hop = config.model, config.data.hop_length
        speaker = self.speaker_shapes
        mask, frames = (1, 1, None), (1, self.model.latent_channels, None)
        text = [(1, None), mask, (1, 2, None)]  # ids, their mask, and noise for the durations
        # Durations are rounded, so the smallest error can change them: `encode` stays float32.
        self.encode = engine(Graph("encode", (*text, *speaker), self._probe_text))
        self.latent = engine(
            Graph("latent", (frames, mask, *speaker), self._probe_prior, same_signal)
        )
        self.decode = engine(Graph("decode", (frames, *speaker), self._probe_latent, same_signal))

    def speak(self, ids: np.ndarray, delivery: Delivery, rng: np.random.Generator) -> Utterance:
        speaker = self.speaker_inputs(delivery)
        noise = rng.standard_normal((1, 2, len(ids)), np.float32)
        noise *= delivery.duration_noise_scale
        mean, log_scale, log_durations = self._encode(ids, noise, speaker)
        durations = self.durations(log_durations, delivery, np.exp, np.ceil)
        drawn = draw(mean, log_scale, durations, delivery.noise_scale, rng)
        return Utterance(durations, self._audio(drawn[None], speaker, delivery.hurry))

    def _encode(self, ids: np.ndarray, noise: Array, speaker: list[Array]) -> list[Array]:
        (tokens, mask), (noise, _) = padded(ids[None], TOKEN_STEP), padded(noise, TOKEN_STEP)
        encoded = self.encode(tokens, mask, noise, *speaker)[0, :, : len(ids)]
        return [*np.split(encoded[:-1], 2), encoded[-1]]

    def _audio(self, drawn: Array, speaker: list[Array], hurry: bool) -> Iterator[Array]:
        """The flow keeps just ahead of the decoder. In a `hurry`, both start with a small chunk."""
        frames, ready = drawn.shape[2], 0
        drawn, mask = padded(drawn, FRAME_STEP)
        z = np.empty_like(drawn)
        whole = () if self.decode.compiled else (2048,)
        flow = windows(drawn.shape[2], whole or FLOW_FRAMES, self.model.flow_reach, hurry)
        for chunk in windows(frames, whole or DECODER_FRAMES, self.model.decoder_reach, hurry):
            while ready < chunk.window.stop:
                part = next(flow)
                inputs = (drawn[:, :, part.window], mask[:, :, part.window], *speaker)
                kept = self.latent(*inputs)[:, :, part.kept]
                z[:, :, ready : ready + kept.shape[2]] = kept
                ready += kept.shape[2]
            audio = self.decode(z[:, :, chunk.window], *speaker)[0]
            yield audio[chunk.kept.start * self.hop : chunk.kept.stop * self.hop]

    def _probe_text(self) -> tuple[np.ndarray, ...]:
        rng = np.random.default_rng(0)
        ids = rng.integers(min(self.model.n_symbols, 64), size=(1, 32)) * [[0, 1] * 16]
        noise = 0.5 * rng.standard_normal((1, 2, 32), np.float32)
        return ids, np.ones((1, 1, 32), np.float32), noise, *self.some_speaker

    def _probe_prior(self) -> tuple[Array, ...]:
        ids, _, noise, *speaker = self._probe_text()
        mean, log_scale, _ = self._encode(ids[0], noise, speaker)
        drawn = mean + 0.5 * np.exp(log_scale) * np.random.default_rng(0).standard_normal(
            mean.shape
        )
        return *padded(drawn.astype(np.float32).repeat(3, axis=1)[None], 1), *speaker

    def _probe_latent(self) -> tuple[Array, ...]:
        return self.latent(*self._probe_prior()), *self.some_speaker
