"""The mel recipe: every number that turns audio into a model's input."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from parakeet.audio.signal import MAX_HOURS, MAX_RATE, MIN_RATE, Array
from parakeet.audio.spectrum import hann, mel_bank, stft
from parakeet.errors import ParakeetError
from parakeet.schema import Settings

FLOOR = 1e-5
# In natural logarithms, speech has about this mean and deviation, and stays below LOUDEST.
TYPICAL, SPREAD, LOUDEST = -5.0, 2.0, 2.5
STRAY = 5.5  # how far past silence and the loudest speech a predicted mel may go
BLOCK_FRAMES = 2048  # bounds the memory that a long recording's spectrum takes


class MelRecipe(Settings):
    """Slaney-band magnitudes m, as `mel_scale * log(m) + mel_offset`."""

    sample_rate: int = Field(default=22050, ge=MIN_RATE, le=MAX_RATE)
    n_fft: int = Field(default=1024, gt=0, le=2**15)
    win_length: PositiveInt = 1024
    hop_length: PositiveInt = 256
    fmin: NonNegativeFloat = 0.0
    fmax: PositiveFloat = 8000.0
    n_mels: int = Field(default=80, gt=0, le=1024)
    peak: float = Field(default=0.999, ge=0, le=1)  # the audio is scaled to it, unless it is 0
    preemphasis: float = Field(default=0.0, ge=0, lt=1)
    # n samples give ceil(n / hop) frames if `even`, n // hop if `whole`, one more if `centred`.
    framing: Literal["even", "whole", "centred"] = "even"
    power_floor: NonNegativeFloat = 0.0  # added under each magnitude's root
    mel_floor: float = Field(default=FLOOR, ge=1e-20, lt=1)
    log_base: float = Field(default=math.e, gt=1)
    mel_scale: tuple[PositiveFloat, ...] = (1.0,)  # one for all bands, or one for each
    mel_offset: tuple[float, ...] = (0.0,)
    mel_limits: tuple[float, float] | None = None  # the result is clipped to these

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
        if {len(self.mel_scale), len(self.mel_offset)} - {1, self.n_mels}:
            raise ValueError(f"mel_scale and mel_offset need one number, or {self.n_mels}")
        if self.mel_limits and self.mel_limits[0] >= self.mel_limits[1]:
            raise ValueError(f"mel_limits are {list(self.mel_limits)}; the lower comes first")
        if self.framing == "centred" and 2 * self.hop_length > self.n_fft:
            raise ValueError(f"centred frames need a hop_length of at most {self.n_fft // 2}")
        return self

    def __str__(self) -> str:
        logs = "natural-log" if self.log_base == math.e else f"log{self.log_base:g}"
        plain = set(self.mel_scale) == {1} and not any(self.mel_offset)
        return (
            f"{'' if plain else 'normalised '}{logs} magnitudes, floor {self.mel_floor:g}, "
            f"{self.n_mels} bands from {self.fmin:g} to {self.fmax:g} Hz, hop {self.hop_length} "
            f"at {self.sample_rate} Hz"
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
        return (self.n_fft - self.hop_length * (self.framing != "centred")) // 2

    @property
    def silence(self) -> Array:
        """One frame of it, [n_mels, 1]."""
        return self.from_natural(np.full((self.n_mels, 1), -np.inf, np.float32))

    @property
    def standard(self) -> tuple[Array, Array]:
        """About the mean and the deviation of each band in speech, [n_mels, 1]."""
        scale, offset = self._affine()
        return scale * TYPICAL + offset, scale * SPREAD

    def frames(self, samples: int) -> int:
        whole, rest = divmod(samples, self.hop_length)
        return max(1, whole + {"even": rest > 0, "whole": 0, "centred": 1}[self.framing])

    def lead(self, samples: int) -> int:
        """How many samples of padding come before a clip in the audio that its mel describes."""
        if self.framing != "even":
            return 0
        return (self.n_fft - self.hop_length + -samples % self.hop_length) // 2 - self.margin

    def gain(self, audio: Array) -> float:
        """What `mel` multiplies the audio by."""
        return self.peak / max(float(np.abs(audio).max()), 1e-12) if self.peak else 1.0

    def mel(self, audio: Array) -> Array:
        """[samples] at this recipe's rate -> [n_mels, frames]"""
        audio = audio * self.gain(audio)
        audio[1:] -= self.preemphasis * audio[:-1]
        return self.from_natural(self.log_mel(audio, self.mel_floor))

    def target(self, audio: Array) -> Array:
        """The frames * hop samples that `mel(audio)` describes."""
        padded = self._pad(audio * self.gain(audio))
        return padded[self.margin :][: self.frames(len(audio)) * self.hop_length]

    def log_mel(self, audio: Array, floor: float = FLOOR) -> Array:
        """Natural logarithms of the bands of the audio just as it is, to compare sounds by."""
        padded, hop = self._pad(audio), self.hop_length
        span = (BLOCK_FRAMES - 1) * hop + self.n_fft
        blocks = []
        for start in range(0, self.frames(len(audio)) * hop, BLOCK_FRAMES * hop):
            magnitudes = np.abs(stft(padded[start : start + span], self.window, hop)).T
            if self.power_floor:
                magnitudes = np.sqrt(magnitudes**2 + self.power_floor)
            blocks.append(self.bank @ magnitudes)
        return np.log(np.concatenate(blocks, axis=1).clip(min=floor))

    def from_natural(self, logs: Array) -> Array:
        """From the natural logarithms of the bands to a mel in this recipe."""
        scale, offset = self._affine()
        mel = scale * logs.clip(min=math.log(self.mel_floor)) + offset
        return mel.clip(*self.mel_limits) if self.mel_limits else mel

    def to_natural(self, mel: Array) -> Array:
        scale, offset = self._affine()
        return (mel - offset) / scale

    def _affine(self) -> tuple[Array, Array]:
        ones = np.ones((self.n_mels, 1), np.float32)
        scale, offset = (
            np.array(x, np.float32)[:, None] for x in (self.mel_scale, self.mel_offset)
        )
        return ones * scale / math.log(self.log_base), ones * offset

    def _pad(self, audio: Array) -> Array:
        before = self.margin + self.lead(len(audio))
        total = (self.frames(len(audio)) - 1) * self.hop_length + self.n_fft
        return np.pad(audio, (before, max(total - before - len(audio), 0)), "reflect")[:total]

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
        if mel.size // self.n_mels > self.frames(MAX_HOURS * 3600 * self.sample_rate):
            raise ParakeetError(f"{source} is longer than {MAX_HOURS} hours; cut it into parts")
        if not np.isfinite(mel).all():
            raise ParakeetError(f"{source} holds NaN or infinite values")
        mel = np.ascontiguousarray(mel if len(mel) == self.n_mels else mel.T, np.float32)
        low, high, logs = mel.min(), mel.max(), self.to_natural(mel)
        quietest = self.to_natural(self.silence).min()
        linear = 0 <= low < high and self.standard[0].mean() < 0 and logs.mean() > TYPICAL + SPREAD
        if logs.min() < quietest - STRAY or logs.max() > LOUDEST + STRAY or linear:
            guess = "linear or rescaled magnitudes" if low >= 0 else "decibels or another recipe's"
            loudest = self.from_natural(np.full_like(self.silence, LOUDEST)).max()
            raise ParakeetError(
                f"{source} runs from {low:.3g} to {high:.3g}, like {guess}. This model's recipe "
                f"gives about {self.silence.min():.1f} to {loudest:.1f}: {self}. `parakeet mel` "
                "makes such mels, and `vocode --mel-from` converts another model's"
            )
        return mel
