"""The mel recipe: every number that turns audio into a model's input."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from parakeet.audio.signal import MAX_RATE, MIN_RATE, Array
from parakeet.audio.spectrum import hann, mel_bank, stft
from parakeet.errors import ParakeetError
from parakeet.schema import Settings

FLOOR = 1e-5
# Speech spans ln(FLOOR) = -11.5 to about 2.5. A predicted mel may stray a little beyond that.
PLAUSIBLE = (-17.0, 8.0)
BLOCK_FRAMES = 2048  # bounds the memory that a long recording's spectrum takes


class MelRecipe(Settings):
    """Natural logarithms of Slaney-band magnitudes."""

    sample_rate: int = Field(default=22050, ge=MIN_RATE, le=MAX_RATE)
    n_fft: int = Field(default=1024, gt=0, le=2**15)
    win_length: PositiveInt = 1024
    hop_length: PositiveInt = 256
    fmin: NonNegativeFloat = 0.0
    fmax: PositiveFloat = 8000.0
    n_mels: int = Field(default=80, gt=0, le=1024)
    peak: float = Field(default=0.999, ge=0, le=1)  # the audio is scaled to it, unless it is 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fmax > self.sample_rate / 2:
            raise ValueError(
                f"fmax is {self.fmax:g}, above half the sample_rate of {self.sample_rate}; "
                f"use at most {self.sample_rate / 2:g}"
            )
        if self.fmin >= self.fmax:
            raise ValueError(f"fmin is {self.fmin:g}, which is not below fmax, {self.fmax:g}")
        if not self.hop_length <= self.win_length <= self.n_fft:
            raise ValueError(
                f"win_length is {self.win_length}; it must be from hop_length "
                f"({self.hop_length}) to n_fft ({self.n_fft})"
            )
        return self

    def __str__(self) -> str:
        return (
            f"natural-log magnitudes, floor {FLOOR:g}, {self.n_mels} bands from {self.fmin:g} to "
            f"{self.fmax:g} Hz, hop {self.hop_length} at {self.sample_rate} Hz"
        )

    @property
    def window(self) -> Array:
        return hann(self.win_length, self.n_fft)

    @property
    def bank(self) -> Array:
        return mel_bank(self.sample_rate, self.n_fft, self.n_mels, self.fmin, self.fmax)

    @property
    def margin(self) -> int:
        """How far a frame's window starts before its hop."""
        return (self.n_fft - self.hop_length) // 2

    def lead(self, samples: int) -> int:
        """How many samples of padding come before a clip in the audio that its mel describes."""
        return (self.n_fft - self.hop_length + -samples % self.hop_length) // 2 - self.margin

    def gain(self, audio: Array) -> float:
        """What `mel` multiplies the audio by."""
        return self.peak / max(float(np.abs(audio).max()), 1e-12) if self.peak else 1.0

    def mel(self, audio: Array) -> Array:
        """[samples] at this recipe's rate -> [n_mels, ceil(samples / hop)]"""
        return self.log_mel(audio * self.gain(audio))

    def target(self, audio: Array) -> Array:
        """The frames * hop samples that `mel(audio)` describes."""
        padded = self._pad(audio * self.gain(audio))
        return padded[self.margin :][: math.ceil(len(audio) / self.hop_length) * self.hop_length]

    def log_mel(self, audio: Array) -> Array:
        """As `mel`, at the audio's own loudness."""
        padded, hop = self._pad(audio), self.hop_length
        span = (BLOCK_FRAMES - 1) * hop + self.n_fft
        blocks = [
            self.bank @ np.abs(stft(padded[start : start + span], self.window, hop)).T
            for start in range(0, len(audio), BLOCK_FRAMES * hop)
        ]
        return np.log(np.concatenate(blocks, axis=1).clip(min=FLOOR))

    def _pad(self, audio: Array) -> Array:
        total = self.n_fft - self.hop_length + -len(audio) % self.hop_length
        return np.pad(audio, (total // 2, total - total // 2), "reflect")

    def as_mel(self, values: ArrayLike, source: object = "the mel") -> Array:
        """[n_mels, frames] in float32, or a refusal if `values` cannot be in this recipe."""
        mel = np.asarray(values)
        shape = list(mel.shape)
        if mel.dtype.kind not in "fiu":
            raise ParakeetError(f"{source} must be an array of real numbers, not of {mel.dtype}")
        if mel.size == 0:
            raise ParakeetError(f"{source} has no frames: its shape is {shape}")
        mel = np.atleast_2d(mel.squeeze())
        if mel.ndim != 2 or self.n_mels not in mel.shape:
            raise ParakeetError(
                f"{source} has shape {shape}; this model takes one mel of {self.n_mels} bands, "
                f"[{self.n_mels}, frames]"
            )
        if not np.isfinite(mel).all():
            raise ParakeetError(f"{source} holds NaN or infinite values")
        low, high = mel.min(), mel.max()
        if low < PLAUSIBLE[0] or high > PLAUSIBLE[1] or 0 <= low < high:
            guess = "linear or rescaled magnitudes" if low >= 0 else "decibels"
            raise ParakeetError(
                f"{source} runs from {low:.3g} to {high:.3g}, like {guess}. This model's recipe "
                f"gives about {math.log(FLOOR):.1f} to 2.5: {self}. `parakeet mel` makes such mels"
            )
        return np.ascontiguousarray(mel if len(mel) == self.n_mels else mel.T, np.float32)
