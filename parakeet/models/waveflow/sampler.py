"""Runs WaveFlow's inverse over a mel of any length, in chunks. Needs no Paddle."""

from collections.abc import Iterator

import numpy as np

from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array, usual_lengths, windows
from parakeet.errors import ParakeetError
from parakeet.models.interface import Engine, Graph, Sampler, same_mel
from parakeet.models.waveflow.config import WaveFlowConfig

# In theory a sample depends on noise many seconds away; in practice its influence has died out
# within this many reaches of one row. docs/performance.md has the measurement.
CONTEXT_REACHES = 2
LEAST_CONTEXT = 16  # frames; costs little, and a better-trained model may remember longer


class WaveFlowSampler(Sampler):
    options = frozenset({"noise", "sigma", "chunk_frames"})

    def __init__(self, config: WaveFlowConfig, engine: Engine) -> None:
        self.config = config
        self.recipe = config.data.recipe
        shapes = ((1, None), (1, self.recipe.n_mels, None))
        self.inverse = engine(Graph("inverse", shapes, self._probe, self._sound_alike))

        model = config.model
        reach = sum(dilation for _, dilation in model.dilations) * (model.kernel_size[1] // 2)
        frames = CONTEXT_REACHES * reach * model.n_group / self.recipe.hop_length
        frames += 2  # which the conditioner sees
        self.context = config.whole_blocks(max(frames, LEAST_CONTEXT))
        self.chunk_frames = max(512 if self.inverse.compiled else 2048, 8 * self.context)

    def stream(
        self,
        mel: Array,
        rng: np.random.Generator,
        noise: Array | None = None,
        sigma: float | None = None,
        chunk_frames: int | None = None,
    ) -> Iterator[Array]:
        hop, frames = self.recipe.hop_length, mel.shape[1]
        if noise is None:
            noise = rng.standard_normal(frames * hop, dtype=np.float32)
            noise *= self.config.model.sigma if sigma is None else sigma
        noise = np.asarray(noise, np.float32)
        if noise.shape != (frames * hop,) or not np.isfinite(noise).all():
            raise ParakeetError(
                f"noise has shape {list(noise.shape)}; {frames} frames need "
                f"[{frames * hop}] finite values"
            )
        if spare := self.config.whole_blocks(frames) - frames:
            mel, noise = np.pad(mel, ((0, 0), (0, spare)), "edge"), np.pad(noise, (0, spare * hop))
        longest = min(chunk_frames or self.chunk_frames, mel.shape[1])
        sizes = usual_lengths(longest) if longest < mel.shape[1] else [longest]
        for chunk in windows(
            mel.shape[1], list(map(self.config.whole_blocks, sizes)), self.context
        ):
            start, stop = chunk.window.start, chunk.window.stop
            audio = self.inverse(noise[None, start * hop : stop * hop], mel[None, :, start:stop])
            yield audio[0, chunk.kept.start * hop : min(chunk.kept.stop, frames - start) * hop]

    def _probe(self) -> tuple[Array, ...]:
        samples = self.config.whole_blocks(40) * self.recipe.hop_length
        noise = np.random.default_rng(0).standard_normal((1, samples), dtype=np.float32)
        mel = self.recipe.mel(probe_audio(samples, self.recipe.sample_rate))
        return noise * self.config.model.sigma, mel[None]

    def _sound_alike(self, audio: Array, reference: Array) -> bool:
        return same_mel(*(self.recipe.log_mel(x[0]) for x in (audio, reference)))
