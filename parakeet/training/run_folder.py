"""A run's folder: its lock, its checkpoints and a copy of its config."""

import dataclasses
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import yaml

from parakeet.checkpoints.format import SUFFIX, Checkpoint, read_checkpoint, write_checkpoint
from parakeet.checkpoints.sources import step_of
from parakeet.errors import ParakeetError
from parakeet.models.config import Config
from parakeet.storage import PARTIAL_FILES, replacing

log = logging.getLogger(__name__)

UNREADY = "unready/"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints = path / "checkpoints"
        self.best = self.checkpoints / f"best{SUFFIX}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its holder dies, so a killed run never blocks the next."""
        if any(self.checkpoints.glob("*.pdparams")) or any(self.path.glob("*.pdparams")):
            raise ParakeetError(
                f"{self.path} is another project's run. To go on from it, pass it as --init and "
                "choose a new --output"
            )
        new = not self.path.exists()
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ParakeetError(f"another trainer is running in {self.path}") from None
        try:
            for folder in (self.path, self.checkpoints):
                for leftover in folder.glob(PARTIAL_FILES):
                    leftover.unlink()
            yield
        finally:
            lock.release()
            if new and {path.name for path in self.path.rglob("*")} <= {"checkpoints", ".lock"}:
                shutil.rmtree(self.path, ignore_errors=True)  # the run was refused

    def steps(self) -> list[Path]:
        files = self.checkpoints.glob(f"step-*{SUFFIX}")
        return sorted((file for file in files if step_of(file) >= 0), key=step_of)

    def latest(self) -> Checkpoint | None:
        """The checkpoint to resume from, or None in a new run."""
        if not (steps := self.steps()):
            if self.best.exists():
                raise ParakeetError(
                    f"{self.path} has no step to resume from, and a new run would replace "
                    f"{self.best}. Pass that file as --init, and choose a new --output"
                )
            return None
        try:
            checkpoint = read_checkpoint(steps[-1], with_state=True)
        except ParakeetError as error:
            advice = f". Move it away to resume from {steps[-2].name}" if len(steps) > 1 else ""
            raise ParakeetError(f"{error}{advice}") from None
        if not checkpoint.state:
            raise ParakeetError(f"{steps[-1]} has no training state; pass it as --init instead")
        state = checkpoint.state
        unready = {n.removeprefix(UNREADY): x for n, x in state.items() if n.startswith(UNREADY)}
        model = dataclasses.replace(checkpoint.model, weights=checkpoint.model.weights | unready)
        return dataclasses.replace(checkpoint, model=model)

    def save(self, checkpoint: Checkpoint) -> Path:
        """Older checkpoints go only once the new one is safely there."""
        path = self.checkpoints / f"step-{checkpoint.progress['step']}{SUFFIX}"
        write_checkpoint(path, checkpoint)
        for old in self.steps()[: -checkpoint.model.config.training.keep_checkpoints]:
            old.unlink()
        return path

    def offer_best(self, checkpoint: Checkpoint) -> None:
        """Keeps the lowest `valid_loss`. Losses that were measured differently do not compete."""
        if self.best.exists():
            best, offer = read_checkpoint(self.best).progress, checkpoint.progress
            if best.get("yardstick") == offer["yardstick"]:
                if best["valid_loss"] <= offer["valid_loss"]:
                    return
            else:
                log.info("validation has changed, so %s starts anew", self.best.name)
        write_checkpoint(self.best, checkpoint)

    def write_config(self, config: Config) -> None:
        """For people to read and reuse: Parakeet itself goes by the checkpoints."""
        with replacing(self.path / "resolved-config.yaml") as partial:
            values = json.loads(config.model_dump_json())
            partial.write_text(yaml.safe_dump(values, sort_keys=False), encoding="utf-8")
