"""Runs WaveGrad's sampler over a mel of any length, in exact chunks. Needs no Paddle."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array, usual_lengths, windows
from parakeet.errors import ParakeetError
from parakeet.models.interface import Engine, Graph, Sampler, same_signal
from parakeet.models.wavegrad.config import WaveGradConfig
from parakeet.models.wavegrad.schedule import as_betas, choose_betas, steps_of

PROBE_FRAMES = 16
PROBE_NOISE = (0.9, 0.1, 0.003)

Draw = Callable[[int, int, int], Array]  # a row of the noise, from one frame to another


class WaveGradSampler(Sampler):
    options = frozenset({"noise", "steps", "betas", "chunk_frames"})

    def __init__(self, config: WaveGradConfig, engine: Engine) -> None:
        self.recipe, self.hop = config.data.recipe, config.data.hop_length
        self.tuned, self.context = config.synthesis.betas, config.model.reach
        shapes = ((None, None), (None, self.recipe.n_mels, None), (None,), (1, None))
        self.denoise = engine(Graph("forward", shapes, self._probe, same_signal))
        self.chunk_frames = max(256 if self.denoise.compiled else 1024, 8 * self.context)

    def stream(
        self,
        mel: Array,
        rng: np.random.Generator,
        noise: ArrayLike | None = None,
        steps: int | None = None,
        betas: ArrayLike | None = None,
        chunk_frames: int | None = None,
    ) -> Iterator[Array]:
        schedule = choose_betas(steps, self.tuned) if betas is None else as_betas(betas)
        if steps not in (None, len(schedule)):
            raise ParakeetError(f"steps is {steps}, but there are {len(schedule)} betas")
        draw = self._draws(noise, rng, len(schedule), mel.shape[1])
        return self._wavefront(mel, schedule, draw, chunk_frames or self.chunk_frames)

    def _wavefront(self, mel: Array, betas: np.ndarray, draw: Draw, size: int) -> Iterator[Array]:
        """Each step keeps one context ahead of the next, in one buffer, so little is redone."""
        hop, context, frames, steps = self.hop, self.context, mel.shape[1], steps_of(betas)
        audio = np.array(draw(0, 0, frames))
        done = [0] * len(steps)
        behind = [audio[:0]] * len(steps)  # each step's input just before `done`, now overwritten
        sizes = usual_lengths(size) if size < frames else [frames]
        while (finished := done[-1]) < frames:
            stride = max(size - 2 * context, 1)
            goal = frames if frames - finished < 2 * stride else finished + stride
            for index, step in enumerate(steps):
                end = min(frames, goal + context * (len(steps) - 1 - index))
                for chunk in windows(frames, sizes, context, part=range(done[index], end)):
                    first, last = chunk.window.start, chunk.window.stop
                    start, stop = first + chunk.kept.start, first + chunk.kept.stop
                    kept = slice(chunk.kept.start * hop, chunk.kept.stop * hop)
                    # Past its context the window holds other steps' audio, which has no effect.
                    noisy = audio[first * hop : last * hop].copy()
                    noisy[kept.start - len(behind[index]) : kept.start] = behind[index]
                    numbers = np.arange(first, last, dtype=np.float32)[None]
                    level = np.array([step.level], np.float32)
                    predicted = self.denoise(noisy[None], mel[None, :, first:last], level, numbers)
                    behind[index] = noisy[: kept.stop][-context * hop :].copy()
                    fresh = draw(index + 1, start, stop) if index + 1 < len(steps) else 0
                    audio[start * hop : stop * hop] = step.apply(
                        noisy[kept], predicted[0, kept], fresh
                    )
                done[index] = end
            yield audio[finished * hop : goal * hop]

    def _draws(
        self, noise: ArrayLike | None, rng: np.random.Generator, rows: int, frames: int
    ) -> Draw:
        hop = self.hop
        if noise is None:  # each row is asked for in order, so chunks do not change it
            rngs = rng.spawn(rows)
            return lambda row, start, stop: rngs[row].standard_normal(
                (stop - start) * hop, np.float32
            )
        given = np.asarray(noise, np.float32)
        if given.shape != (rows, frames * hop) or not np.isfinite(given).all():
            raise ParakeetError(
                f"noise has shape {list(given.shape)}; {rows} steps over {frames} frames need "
                f"[{rows}, {frames * hop}] finite values"
            )
        return lambda row, start, stop: given[row, start * hop : stop * hop]

    def _probe(self) -> tuple[Array, ...]:
        audio = probe_audio(PROBE_FRAMES * self.hop, self.recipe.sample_rate)
        deviations = np.array(PROBE_NOISE, np.float32)[:, None]
        levels = np.sqrt(1 - deviations**2)
        noise = np.random.default_rng(0).standard_normal((len(levels), len(audio)), np.float32)
        mel = np.stack([self.recipe.mel(audio)[:, :PROBE_FRAMES]] * len(levels))
        numbers = np.arange(PROBE_FRAMES, dtype=np.float32)[None]
        return levels * audio + deviations * noise, mel, levels[:, 0], numbers
