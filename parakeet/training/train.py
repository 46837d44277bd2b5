"""Sets up a run: checks what the user gave, then starts or resumes the loop."""

import contextlib
import dataclasses
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from parakeet.checkpoints.format import Checkpoint, read_checkpoint, write_checkpoint
from parakeet.checkpoints.sources import Source, open_model
from parakeet.data.batches import Split, split
from parakeet.data.corpus import Clip, read_corpus
from parakeet.engine.devices import (
    choose_device,
    idle_gpu_advice,
    start_paddle,
    usable_cores,
)
from parakeet.errors import ParakeetError
from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.config import Config, VoiceConfig
from parakeet.models.registry import TRAINABLE, Model
from parakeet.storage import fingerprint
from parakeet.training import cpu
from parakeet.training.cluster import Cluster, find_cluster
from parakeet.training.phones import fit_aligner, read_aligner_corpus
from parakeet.training.run_folder import RunFolder
from parakeet.training.settings import report_changes, resolve_config
from parakeet.training.voices import fit_voice, read_voice_corpus

log = logging.getLogger(__name__)


def train(
    kind: str,
    data: Path,
    output: Path,
    config: Path | None = None,
    opts: Sequence[str] = (),
    init: Source | None = None,
    device: str = "auto",
    threads: int | None = None,
    only: list[Clip] | None = None,
) -> int:
    """Trains as one process, or as one of a launcher's. Returns an exit status.

    `only` gives the aligner clips that are checked already, in place of all of `data`.
    """
    cluster, run = find_cluster(), RunFolder(output)
    wanted, device = device, cluster.place(choose_device(device))
    threads = threads or max(usable_cores() // cluster.local_size, 1)
    if not cluster.leads:
        logging.getLogger("parakeet").setLevel(logging.ERROR)

    with contextlib.ExitStack() as stack:
        start, clips = None, None
        if cluster.leads:  # it checks everything first, so that a mistake is reported once
            stack.enter_context(run.locked())
            start, clips = _starting_point(kind, data, run, config, opts, init, only)
            _check_batch(start.model.config, cluster)
        start_paddle(device, threads)
        cluster.connect()
        start = _from_leader(start, cluster)
        clips = _clips_from_leader(clips, cluster) or _read_clips(data, start.model.config)[0]
        if start.progress["corpus"] != _identify(clips):
            raise ParakeetError(f"{data} on process {cluster.rank} is not the first one's corpus")

        settings, step = start.model.config, start.progress["step"]
        if step >= settings.training.max_iteration:
            log.info("the run is complete; a larger training.max_iteration extends it")
            return 0
        parts = split(clips, settings.data.valid_size)
        _describe(clips, parts, settings)
        cpu.keep_freed_memory()
        if device == "cpu":
            stack.enter_context(cpu.copying_slices())
        from parakeet.training.loop import Trainer  # imports Paddle, which must be set up first

        trainer = Trainer(start, parts, run, cluster, device)
        log.info(
            "training %s on %s: %d %s of %d thread%s, %s",
            *(kind, device, cluster.size, "processes" if cluster.size > 1 else "process"),
            *(threads, "s" * (threads > 1), f"mixed {trainer.half}" if trainer.half else "float32"),
        )
        if wanted == "auto" and (advice := idle_gpu_advice()):
            log.warning("%s", advice)
        if cluster.leads:
            run.write_config(settings)
        return trainer.train()


def cpu_processes(
    kind: str, output: Path, config: Path | None, opts: Sequence[str], init: Source | None
) -> int:
    """How many processes suit this run on this machine's CPU."""
    if config and not config.is_file():  # a pipe can be read only once
        return 1
    with (run := RunFolder(output)).locked():
        return cpu.usual_processes(_settings(kind, run, config, opts, init)[0].data.batch_size)


def _settings(
    kind: str, run: RunFolder, file: Path | None, opts: Sequence[str], init: Source | None
) -> tuple[Config, Model | None, Checkpoint | None]:
    """The run's config, the model that it starts or started from, and where it stands."""
    if kind not in TRAINABLE:
        raise ParakeetError(f"{kind} is not a model to train; choose from {', '.join(TRAINABLE)}")
    resumed = run.latest()
    # Once a run has begun it knows its own network, and the file it began from may be gone.
    initial = (resumed.model if resumed else open_model(init)) if init else None
    config = resolve_config(kind, file, opts, initial, resumed.model if resumed else None)
    return config, initial, resumed


def _starting_point(
    kind: str,
    data: Path,
    run: RunFolder,
    file: Path | None,
    opts: Sequence[str],
    init: Source | None,
    only: list[Clip] | None,
) -> tuple[Checkpoint, list[Clip]]:
    config, initial, resumed = _settings(kind, run, file, opts, init)
    start = resumed or Checkpoint(initial or Model(kind, config, {}), {"step": 0})
    report_changes(start.model.config, config, bool(resumed))
    model = dataclasses.replace(start.model, config=config)
    clips, symbols = _read_clips(data, config, only)
    if isinstance(config, VoiceConfig):
        model = fit_voice(model, clips, symbols, bool(resumed))
    elif isinstance(config, AlignerConfig):
        model = fit_aligner(model, symbols, bool(resumed))
    corpus = _identify(clips)
    if resumed:
        if resumed.progress["corpus"] != corpus:
            log.info("changed: the corpus's clips or transcripts")
        log.info("resuming from step %d", resumed.progress["step"])
    return Checkpoint(model, start.progress | {"corpus": corpus}, start.state), clips


def _read_clips(
    data: Path, config: Config, only: list[Clip] | None = None
) -> tuple[list[Clip], set[str]]:
    if isinstance(config, VoiceConfig):
        return read_voice_corpus(data, config)
    if isinstance(config, AlignerConfig):
        return read_aligner_corpus(data, config, only)
    return read_corpus(data), set()


def _identify(clips: list[Clip]) -> str:
    return fingerprint([(clip.id, clip.seconds, clip.text, clip.speaker) for clip in clips])


def _check_batch(config: Config, cluster: Cluster) -> None:
    if config.data.batch_size % cluster.size:
        raise ParakeetError(
            f"data.batch_size is {config.data.batch_size}, which {cluster.size} processes cannot "
            f"share equally; use a multiple of {cluster.size}"
        )


def _from_leader(start: Checkpoint | None, cluster: Cluster) -> Checkpoint:
    if start and cluster.size == 1:
        return start
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        path = Path(scratch, "start")
        if start:
            write_checkpoint(path, start)
        path.write_bytes(cluster.share(path.read_bytes() if start else b""))
        return start or read_checkpoint(path, with_state=True)


def _clips_from_leader(clips: list[Clip] | None, cluster: Cluster) -> list[Clip] | None:
    """On one machine, a large corpus need not be read again by each process."""
    if not cluster.launched:
        return clips
    rows = json.loads(cluster.share(json.dumps(list(map(vars, clips or [])), default=str).encode()))
    return [Clip(**row | {"path": Path(row["path"])}) for row in rows]


def _describe(clips: list[Clip], parts: Split, config: Config) -> None:
    minutes = sum(clip.seconds for clip in parts.train) / 60
    held_out = len(parts.valid) or "none, so one of those"
    log.info(
        "clips: %d for training (%.1f min), %s to validate", len(parts.train), minutes, held_out
    )
    rate = config.data.sample_rate
    if others := Counter(clip.sample_rate for clip in clips if clip.sample_rate != rate):
        counts = ", ".join(f"{count} at {other} Hz" for other, count in others.items())
        log.info("resampling clips to %d Hz: %s", rate, counts)
