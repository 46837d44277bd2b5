"""Runs VITS on one sentence, in exact chunks. Needs no Paddle."""

import bisect
from collections.abc import Iterator

import numpy as np

from parakeet.audio.signal import Array, windows
from parakeet.models.interface import Delivery, Engine, Graph, Utterance, VoiceSampler
from parakeet.models.vits.config import VITSConfig

# A compiled graph prepares its kernels anew for each length that it meets, so it meets few.
TOKEN_STEP = 16
FRAME_STEP = 32
FLOW_FRAMES = range(96, 1025, FRAME_STEP)
DECODER_FRAMES = (48, *range(64, 257, FRAME_STEP))
LONGEST_TOKEN = 1000  # frames
# bfloat16 counts as inaudible if its error lies this far below the signal: 30 dB.
INAUDIBLE = 0.03


class VITSSampler(VoiceSampler):
    def __init__(self, config: VITSConfig, engine: Engine) -> None:
        self.model, self.hop = config.model, config.data.hop_length
        self.length_scale = config.synthesis.length_scale
        width = self.model.speaker_channels
        self._some_speaker = [np.full((1, width, 1), width**-0.5, np.float32)] if width else []
        speaker = [(1, width, 1)] if width else []
        mask, frames = (1, 1, None), (1, self.model.latent_channels, None)
        text = [(1, None), mask, (1, 2, None)]  # ids, their mask, and noise for the durations
        # Durations are rounded, so the smallest error can change them: `encode` stays float32.
        self.encode = engine(Graph("encode", (*text, *speaker), self._probe_text))
        self.latent = engine(Graph("latent", (frames, mask, *speaker), self._probe_prior, _close))
        self.decode = engine(Graph("decode", (frames, *speaker), self._probe_latent, _close))

    def speak(self, ids: np.ndarray, delivery: Delivery, rng: np.random.Generator) -> Utterance:
        speaker = [] if delivery.speaker is None else [delivery.speaker[None, :, None]]
        noise = rng.standard_normal((1, 2, len(ids)), np.float32)
        noise *= delivery.duration_noise_scale
        mean, log_scale, log_durations = self._encode(ids, noise, speaker)
        lengths = np.exp(log_durations.clip(max=np.log(LONGEST_TOKEN))) * self.length_scale
        ends = np.minimum(frame_ends(lengths, delivery.speed), delivery.max_frames or np.inf)
        durations = np.diff(ends, prepend=0).astype(np.int64)

        drawn = rng.standard_normal((len(mean), durations.sum()), np.float32)
        drawn *= np.repeat(np.exp(log_scale) * delivery.noise_scale, durations, axis=1)
        drawn += np.repeat(mean, durations, axis=1)
        return Utterance(durations, self._audio(drawn[None], speaker, delivery.hurry))

    def _encode(self, ids: np.ndarray, noise: Array, speaker: list[Array]) -> list[Array]:
        (padded, mask), (noise, _) = _padded(ids[None], TOKEN_STEP), _padded(noise, TOKEN_STEP)
        encoded = self.encode(padded, mask, noise, *speaker)[0, :, : len(ids)]
        return [*np.split(encoded[:-1], 2), encoded[-1]]

    def _audio(self, drawn: Array, speaker: list[Array], hurry: bool) -> Iterator[Array]:
        """The flow keeps just ahead of the decoder. In a `hurry`, both start with a small chunk."""
        frames, ready = drawn.shape[2], 0
        drawn, mask = _padded(drawn, FRAME_STEP)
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
        return ids, np.ones((1, 1, 32), np.float32), noise, *self._some_speaker

    def _probe_prior(self) -> tuple[Array, ...]:
        ids, _, noise, *speaker = self._probe_text()
        mean, log_scale, _ = self._encode(ids[0], noise, speaker)
        drawn = mean + 0.5 * np.exp(log_scale) * np.random.default_rng(0).standard_normal(
            mean.shape
        )
        return *_padded(drawn.astype(np.float32).repeat(3, axis=1)[None], 1), *speaker

    def _probe_latent(self) -> tuple[Array, ...]:
        return self.latent(*self._probe_prior()), *self._some_speaker


def _padded(array: np.ndarray, step: int) -> tuple[np.ndarray, Array]:
    """With zeros up to a multiple of `step` along the last axis, and the mask for that."""
    length = array.shape[-1]
    padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -length % step)])
    return padded, (np.arange(padded.shape[-1]) < length).astype(np.float32)[None, None]


def frame_ends(lengths: Array, speed: float) -> np.ndarray:
    """Each token's last frame, for a sentence exactly `speed` times as fast as the model's own.

    Lengths are rounded up, so dividing them by the speed would not do: 2 would give about 1.7.
    """

    def ends(scale: float) -> np.ndarray:
        return np.ceil(lengths * scale).clip(min=1).cumsum(dtype=np.float64)

    if speed == 1:
        return ends(1)
    total = max(round(ends(1)[-1] / speed), 1)
    scale = bisect.bisect_left(range(100_000), total, key=lambda n: ends(n / 1000)[-1]) / 1000
    # Past about 2.5 every token is down to one frame, and some must go.
    return np.round(ends(scale) * total / ends(scale)[-1])


def _close(output: Array, expected: Array) -> bool:
    return bool(np.linalg.norm(output - expected) < INAUDIBLE * np.linalg.norm(expected))
