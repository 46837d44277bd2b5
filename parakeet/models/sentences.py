"""What the voices' samplers share: speakers, padding, and the way from tokens to frames."""

import bisect
from collections.abc import Callable

import numpy as np

from parakeet.audio.signal import Array
from parakeet.models.config import VoiceConfig
from parakeet.models.interface import Delivery, VoiceSampler, same_mel
from parakeet.modules import LONGEST_TOKEN

# A compiled graph prepares its kernels anew for each length that it meets, so it meets few.
TOKEN_STEP = 16
FRAME_STEP = 32

Elementwise = Callable[[np.ndarray], np.ndarray]


class SentenceSampler(VoiceSampler):
    def __init__(self, config: VoiceConfig) -> None:
        self.recipe, self.length_scale = config.data.recipe, config.synthesis.length_scale
        self.n_symbols, width = config.model.n_symbols, config.model.speaker_channels
        self.speaker_shapes = [(1, width, 1)] if width else []
        self.some_speaker = [np.full((1, width, 1), width**-0.5, np.float32)] if width else []

    def speaker_inputs(self, delivery: Delivery) -> list[Array]:
        return [] if delivery.speaker is None else [delivery.speaker[None, :, None]]

    def durations(
        self, predicted: Array, delivery: Delivery, undo_log: Elementwise, rounding: Elementwise
    ) -> np.ndarray:
        lengths = undo_log(predicted.clip(max=np.log(LONGEST_TOKEN))) * self.length_scale
        ends = frame_ends(lengths, delivery.speed, rounding)
        return np.diff(np.minimum(ends, delivery.max_frames or np.inf), prepend=0).astype(np.int64)

    def probe_text(self) -> tuple[np.ndarray, ...]:
        """Ids, their mask, and a speaker if the voice takes one."""
        ids = np.random.default_rng(0).integers(min(self.n_symbols, 64), size=(1, 32))
        return *padded(ids, 1), *self.some_speaker

    def mels_alike(self, mel: Array, reference: Array) -> bool:
        return same_mel(*(self.recipe.to_natural(x[0]) for x in (mel, reference)))


def padded(array: np.ndarray, step: int) -> tuple[np.ndarray, Array]:
    """With zeros up to a multiple of `step` along the last axis, and the mask for that."""
    length = array.shape[-1]
    longer = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -length % step)])
    return longer, (np.arange(longer.shape[-1]) < length).astype(np.float32)[None, None]


def draw(
    mean: Array,
    log_scale: Array,
    durations: np.ndarray,
    noise_scale: float,
    rng: np.random.Generator,
) -> Array:
    """From each token's Gaussian [channels, tokens], for each of its frames."""
    drawn = rng.standard_normal((len(mean), durations.sum()), np.float32)
    drawn *= np.repeat(np.exp(log_scale) * noise_scale, durations, axis=1)
    drawn += np.repeat(mean, durations, axis=1)
    return drawn


def frame_ends(lengths: np.ndarray, speed: float, rounding: Elementwise = np.ceil) -> np.ndarray:
    """Each token's last frame, for a sentence exactly `speed` times as fast as the model's own.

    Lengths are rounded, so dividing them by the speed would not do: 2 would give about 1.7.
    """

    def ends(scale: float) -> np.ndarray:
        return rounding(lengths * scale).clip(min=1).cumsum(dtype=np.float64)

    if speed == 1:
        return ends(1)
    total = max(round(ends(1)[-1] / speed), 1)
    scale = bisect.bisect_left(range(100_000), total, key=lambda n: ends(n / 1000)[-1]) / 1000
    # Past about 2.5 every token is down to one frame, and some must go.
    return np.round(ends(scale) * total / ends(scale)[-1])
