"""The work of the `vocode` and `mel` commands."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from parakeet.audio import files
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, resample
from parakeet.engine.runtime import Runtime
from parakeet.synthesis.jobs import Job, plan, run
from parakeet.synthesis.vocoder import Vocoder

log = logging.getLogger(__name__)

SHORT_BYTES = 2**21  # files up to this size are vocoded side by side, if none is a large share


def vocode_files(
    inputs: Sequence[Path],
    output: Path,
    load: Callable[[Runtime], Vocoder],
    runtime: Runtime,
    mel_from: MelRecipe | None = None,
    **options: Any,
) -> Iterator[Path]:
    """Vocodes mels and resynthesizes audio. The model loads only once the paths make sense."""
    jobs = plan(inputs, output, (".npy", *files.AUDIO_SUFFIXES), list(files.WRITTEN_FORMATS))
    # A compiled graph is quickest when a length follows itself. Bytes stand in for the length.
    sizes = {job: job.source.stat().st_size if job.source.exists() else 0 for job in jobs}
    jobs.sort(key=sizes.__getitem__)
    largest, many = sizes[jobs[-1]], runtime.for_many()
    if largest <= min(SHORT_BYTES, sum(sizes.values()) / (2 * many.lanes)):
        runtime = many
    vocoder = load(runtime)
    vocoder.check_options(**options)
    read = _audio_reader(vocoder.sample_rate)

    def work(job: Job) -> None:
        if job.source.suffix.lower() == ".npy":
            mel = (mel_from or vocoder.recipe).as_mel(files.read_array(job.source), job.source)
            audio = vocoder.vocode(vocoder.convert(mel, mel_from) if mel_from else mel, **options)
        else:
            audio = vocoder.resynthesize(read(job.source), vocoder.sample_rate, **options)
        files.write_audio(job.output, [audio], vocoder.sample_rate)

    return run(jobs, work, runtime.lanes)


def mel_files(inputs: Sequence[Path], output: Path, recipe: MelRecipe) -> Iterator[Path]:
    jobs = plan(inputs, output, files.AUDIO_SUFFIXES, [".npy"])
    read = _audio_reader(recipe.sample_rate)
    return run(jobs, lambda job: files.write_array(job.output, recipe.mel(read(job.source))))


def _audio_reader(sample_rate: int) -> Callable[[Path], Array]:
    """Reads files at `sample_rate`, and mentions each other rate once."""
    seen = {sample_rate}

    def read(path: Path) -> Array:
        recording = files.read_audio(path)
        if (rate := recording.sample_rate) not in seen:
            seen.add(rate)
            log.info("resampling from %d to %d Hz (%s is the first)", rate, sample_rate, path)
        return resample(recording.audio, rate, sample_rate)

    return read
