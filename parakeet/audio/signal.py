"""Signals as arrays: checking them, resampling them and cutting them up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from parakeet.errors import ParakeetError

Array = NDArray[np.float32]

MIN_RATE, MAX_RATE = 1000, 768_000
MAX_CHANNELS = 8
MAX_HOURS = 4


def as_audio(values: ArrayLike, source: object = "the audio") -> Array:
    """Mono float32 with full scale at 1, from any sample type and either channel layout."""
    samples = np.asarray(values)
    if samples.dtype.kind not in "fiu":
        raise ParakeetError(f"{source} must be an array of samples, not of {samples.dtype}")
    if samples.size == 0:
        raise ParakeetError(f"{source} has no samples")
    audio = np.atleast_1d(samples.astype(np.float32, copy=False).squeeze())
    if samples.dtype.kind != "f":
        audio = audio / 2 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    if audio.ndim == 2 and min(audio.shape) <= MAX_CHANNELS:
        audio = audio.mean(axis=int(np.argmin(audio.shape)))
    if audio.ndim != 1:
        raise ParakeetError(
            f"{source} has shape {list(samples.shape)}; audio is [samples] or [samples, channels]"
        )
    if not np.isfinite(audio).all():
        raise ParakeetError(f"{source} has NaN or infinite samples")
    return audio


def check_rate(rate: float, source: object = "the audio") -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise ParakeetError(
            f"{source} has a sample rate of {rate} Hz; it must be from {MIN_RATE} to {MAX_RATE}"
        )


def resample(audio: Array, rate: int, new_rate: int) -> Array:
    check_rate(rate)
    if rate == new_rate:
        return audio
    resampled = soxr.resample(audio, rate, new_rate)
    return resampled if len(resampled) else audio[:1]


@dataclass(frozen=True)
class Chunk:
    window: slice  # the frames to compute, context included
    kept: slice  # the part of the window that is this chunk's own


def chunks(frames: int, size: int, context: int) -> Iterator[Chunk]:
    """Cuts `frames` into chunks of `size`. A tail that the context covers joins the last one."""
    start = 0
    while start < frames:
        stop = start + size if start + size + context < frames else frames
        first = max(0, start - context)
        yield Chunk(slice(first, min(frames, stop + context)), slice(start - first, stop - first))
        start = stop


def usual_length(frames: int) -> int:
    """Rounds up to one of few lengths: a compiled graph prepares kernels for each that it meets."""
    step = 8 if frames <= 128 else 16 if frames <= 256 else 32
    return frames + -frames % step


def usual_lengths(longest: int) -> list[int]:
    """Fewer still, for the windows of a long input."""
    return [*range(32, longest, 32), longest]


def windows(
    frames: int, sizes: Sequence[int], context: int, hurry: bool = False, part: range | None = None
) -> Iterator[Chunk]:
    """Like `chunks`, but each window has one of a few `sizes`, in rising order, if it fits.

    The last window reaches further back to keep its size. In a `hurry` the first is the smallest.
    With a `part`, only those frames are kept.
    """
    sizes = [size for size in sizes if size >= 3 * context] or [4 * context]
    fitting = [size for size in sizes if size <= frames] or [frames]
    start, end = (0, frames) if part is None else (part.start, part.stop)
    while start < end:
        needed = min(frames, end + context) - max(0, start - context)
        size = next((size for size in fitting if size >= needed), fitting[-1])
        if hurry and start == 0:
            size = min(sizes[0], max(48, 3 * context), frames)
        first = min(max(0, start - context), frames - size)
        stop = end if first + size == frames else min(end, first + size - context)
        yield Chunk(slice(first, first + size), slice(start - first, stop - first))
        start = stop
