"""Pairs input files with output files so that nothing is lost, and works through them."""

import logging
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from parakeet.audio.files import AUDIO_SUFFIXES, find_files, is_foreign_audio
from parakeet.errors import ParakeetError, listing

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path


def plan(
    inputs: Sequence[Path], output: Path, reads: Collection[str], writes: Sequence[str]
) -> list[Job]:
    """`output` is a folder, or a file for one input. A folder's files get the first of `writes`."""
    sources = list(
        {os.path.realpath(path): path for path in _expand(inputs, output, reads)}.values()
    )
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in writes:
        if len(sources) > 1:
            raise ParakeetError(f"there are {len(sources)} inputs, so {output} must be a folder")
        jobs = [Job(sources[0], output)]
    elif output.is_file() or suffix in (*AUDIO_SUFFIXES, ".m4a", ".npy"):
        raise ParakeetError(f"the output {output} must be a folder or end in {' or '.join(writes)}")
    else:
        jobs = [Job(source, output / (source.stem + writes[0])) for source in sources]
    _refuse_losses(jobs, named=suffix in writes)
    return jobs


def _expand(inputs: Sequence[Path], output: Path, reads: Collection[str]) -> Iterator[Path]:
    for path in inputs:
        if not path.is_dir():
            yield path
            continue
        files = find_files(path, reads)
        if path.resolve() in (out := output.resolve()).parents and out.is_dir():
            files = [file for file in files if out not in file.resolve().parents]  # earlier results
        if not files:
            raise ParakeetError(f"the folder {path} has no files ending in {', '.join(reads)}")
        yield from files


def _refuse_losses(jobs: list[Job], named: bool) -> None:
    inputs = {_identity(job.source) for job in jobs if job.source.exists()}
    by_name = defaultdict(list)
    for job in jobs:  # as a file system that ignores case would see them
        by_name[unicodedata.normalize("NFC", job.output.name).casefold()].append(job)
    problems = []
    for first, *others in by_name.values():
        if others:
            names = " and ".join(str(job.source) for job in (first, *others))
            problems.append(f"{names} would both become {first.output}")
        elif first.output.exists() and _identity(first.output) in inputs:
            problems.append(f"{first.output} is an input, and would be overwritten")
        elif not named and is_foreign_audio(first.output):
            problems.append(f"{first.output} is not Parakeet's output, and would be overwritten")
    if problems:
        raise ParakeetError(listing("nothing was written; choose other outputs", problems))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def run(jobs: Sequence[Job], work: Callable[[Job], None], lanes: int = 1) -> Iterator[Path]:
    """Yields each output as it is written. A bad file does not stop the rest, but fails the run."""
    if replaced := sum(job.output.exists() for job in jobs):
        log.info("replacing %d existing output%s", replaced, "s" * (replaced > 1))
    failed = 0
    for job, error in zip(jobs, attempts(work, jobs, lanes, "file"), strict=True):
        if error is None:
            yield job.output
        elif len(jobs) == 1:
            raise error
        else:
            log.error("%s", error)
            failed += 1
    if failed:
        raise ParakeetError(f"{failed} of {len(jobs)} files failed")


def attempts(
    work: Callable[[Item], Result], items: Sequence[Item], lanes: int, unit: str
) -> Iterator[Result | ParakeetError]:
    """Each item's result or error, in order, with a progress bar. `lanes` are at work at once."""

    def attempt(item: Item) -> Result | ParakeetError:
        try:
            return work(item)
        except ParakeetError as error:
            return ParakeetError(str(error))  # without the traceback, which holds the audio

    pool = ThreadPoolExecutor(lanes)
    try:
        results = (pool.map if lanes > 1 else map)(attempt, items)  # Ctrl-C cannot stop a thread
        yield from tqdm(results, total=len(items), unit=unit, leave=False, disable=None)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # or Ctrl-C would wait for the items
