"""The training loop, the same for every model."""

import functools
import logging
import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import fmean

import numpy as np
import paddle
from tqdm import tqdm

from parakeet.audio.signal import Array
from parakeet.checkpoints.format import Checkpoint
from parakeet.data.batches import Example, Schedule, Split
from parakeet.errors import ParakeetError
from parakeet.models.registry import Model, new_network, scaffold_part, weights_of
from parakeet.storage import fingerprint
from parakeet.training.cluster import STOP_SIGNALS, Cluster, LostProcessError
from parakeet.training.logbook import Logbook
from parakeet.training.run_folder import UNREADY, RunFolder
from parakeet.training.tasks import Batch, new_task, tensors
from parakeet.training.updater import Outcome, Updater, half_precision

log = logging.getLogger(__name__)

MAX_DIVERGED = 10  # updates in a row
PREVIEWS = 2
KEPT = "task/"
QUIET_SECONDS = 30  # between lines of progress, where there is no terminal for a bar

Part = tuple[float, Batch]  # with its share of the clips


class Trainer:
    """Goes on from `start`: a run's checkpoint, a model to fine-tune, or one without weights."""

    def __init__(
        self, start: Checkpoint, data: Split, run: RunFolder, cluster: Cluster, device: str
    ) -> None:
        self.kind, self.config = start.model.kind, start.model.config
        self.data, self.run, self.cluster = data, run, cluster
        self.progress = start.progress
        self.step = self.saved_step = start.progress["step"]
        training = self.config.training

        paddle.seed(training.seed)
        if start.model.weights:
            self.network = start.model.network(scaffold=True)
        else:
            self.network = new_network(self.kind, self.config, scaffold=True)
        if start.model.weights and self.step == 0:
            parts = set(filter(None, map(scaffold_part, self.network.state_dict())))
            self.progress["fresh"] = sorted(parts - start.model.scaffold_parts)
        fresh = self.progress.get("fresh", [])
        cluster.align(self.network)
        self.task = new_task(self.kind, self.config, self.network, self.progress)
        if self.step == 0:
            self.task.begin(data.train, cluster.agree)
        self.task.kept |= {
            n.removeprefix(KEPT): x for n, x in start.state.items() if n.startswith(KEPT)
        }
        if self.step < (frozen := self.task.frozen_until):
            short = ", which is past training.max_iteration" * (frozen >= training.max_iteration)
            log.warning(
                "the voice came without its %s, so it learns from the corpus only after step %d%s",
                *(", ".join(fresh), frozen, short),
            )
        self.half = half_precision(training, device)
        self.updater = Updater(self.network, self.task, training, cluster, self.half)
        if start.state:
            self.updater.restore(start.state)
        self.schedule = Schedule(data.train, self.config.data.batch_size, training.seed)
        share = self.config.data.batch_size // cluster.size
        usual = self.task.cpu_clips if device == "cpu" else share
        self.at_once = min(training.micro_batch or usual, share)
        self.signal = 0  # the one that asked this process to stop
        self.diverged: list[str] = []  # the clips of each update in the present bad streak
        self.recent: defaultdict[str, list[float]] = defaultdict(list)

    def train(self) -> int:
        """Returns an exit status: 0 at the last step, or 128 plus the signal that came first."""
        training, leads = self.config.training, self.cluster.leads
        last = training.max_iteration
        if leads:
            self.logbook = Logbook(self.run.path, self.step, self.config.data.recipe)
        self.bar = tqdm(total=last, initial=self.step, unit="step", disable=None if leads else True)
        self.last_line = time.monotonic()
        with self._catching_signals(), ThreadPoolExecutor(1) as loader, self.bar:
            upcoming = loader.submit(self._batch, self.step + 1)
            while self.step < last:
                began = time.perf_counter()
                try:
                    clips, parts = upcoming.result()
                except (ParakeetError, OSError):
                    self._save()  # a file went bad under us; the weights are fine
                    raise
                waited = time.perf_counter() - began
                upcoming = loader.submit(self._batch, self.step + 2)
                outcome = self._update(clips, parts)
                if leads:
                    self._record(outcome, time.perf_counter() - began, waited)
                    validates = self.step % training.valid_interval == 0 or self.step == last
                    scores = self._validate() if validates and not outcome.stop else None
                    due = self.step % training.save_interval == 0 or self.step == last
                    # A best checkpoint needs a step to resume from, even in the first interval.
                    if due or outcome.stop or (scores and not self.saved_step):
                        self._save()
                    if scores:
                        self._offer_best(scores)
                if outcome.stop and self.step < last:
                    log.info("stopped at step %d; the same command resumes", self.step)
                    return 128 + (self.signal or signal.SIGTERM)
                intervals = (training.log_interval, training.valid_interval, training.save_interval)
                if self.step < last and any(self.step % steps == 0 for steps in intervals):
                    self.cluster.wait_for_leader()
        return 0

    def _batch(self, step: int) -> tuple[str, list[Part]]:
        """The names of the whole batch's clips, and this process's share of it."""
        examples = self.schedule.examples(step)
        share = examples[self.cluster.rank :: self.cluster.size]
        return ", ".join(example.clip.id for example in examples), list(self._parts(share))

    def _parts(self, examples: list[Example]) -> Iterator[Part]:
        for start in range(0, len(examples), self.at_once):
            part = examples[start : start + self.at_once]
            yield len(part) / len(examples), self.task.batch(part)

    def _update(self, clips: str, parts: list[Part]) -> Outcome:
        self.step += 1
        self._seed(self.step)
        losses = [
            (share, functools.partial(self.task.losses, tensors(batch), self.step))
            for share, batch in parts
        ]
        stop = bool(self.signal) or self.cluster.abandoned()
        try:
            outcome = self.updater.update(losses, self.step, stop)
        except LostProcessError:
            self.step -= 1
            self._save()
            raise
        if outcome.applied:
            self.diverged.clear()
        elif outcome.diverged:
            log.warning("skipping step %d: its loss or gradient is not finite", self.step)
            self.diverged.append(clips)
        if len(self.diverged) >= MAX_DIVERGED:
            names = ", ".join(dict.fromkeys(", ".join(self.diverged).split(", ")))
            raise ParakeetError(
                f"the loss or gradient was not finite for {MAX_DIVERGED} steps in a row, up to "
                f"step {self.step}; those steps were not saved. Lower training.lr, or check these "
                f"clips: {names}"
            )
        return outcome

    def _seed(self, step: int) -> None:
        """Dropout and noise inside a network depend on the step too, and on nothing before it."""
        entropy = [self.config.training.seed, 3, step, self.cluster.rank]
        paddle.seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]) + 1)

    def _record(self, outcome: Outcome, seconds: float, waited: float) -> None:
        """Every `log_interval` steps, logs the means since the last time."""
        self.bar.update()
        if outcome.applied:
            values = outcome.losses | {"gradient_norm": outcome.gradient_norm, "seconds": seconds}
            values["waited"] = waited
            for name, value in values.items():
                self.recent[name].append(value)
        training = self.config.training
        due = self.step % training.log_interval == 0 or self.step in (1, training.max_iteration)
        if not (due and self.recent):
            return
        means = {name: fmean(values) for name, values in self.recent.items()}
        self.recent.clear()
        speed = 1 / means.pop("seconds")
        means |= {"learning_rate": outcome.learning_rate, "steps_per_second": speed}
        means["waiting_share"] = means.pop("waited") * speed
        self.logbook.scalars({f"train/{name}": x for name, x in means.items()}, self.step)
        self.bar.set_postfix(loss=f"{means['loss']:.3f}", refresh=False)
        if self.bar.disable and time.monotonic() - self.last_line > QUIET_SECONDS:
            log.info("step %d: loss %.3f, %.2f steps a second", self.step, means["loss"], speed)
            self.last_line = time.monotonic()

    @paddle.no_grad()
    def _validate(self) -> dict[str, float]:
        """Logs previews, and returns the losses on the same crops every time."""
        clips = self.data.valid or self.data.train[:1]
        examples = [Example(clip, np.random.default_rng(i)) for i, clip in enumerate(clips)]
        scores: defaultdict[str, float] = defaultdict(float)
        self._seed(0)
        self.network.eval()
        with self.updater.averaged():
            for example in examples:  # one by one, so that no setting changes their weights
                batch = tensors(self.task.batch([example]))
                for name, loss in self.task.losses(batch, None).items():
                    scores[name] += loss.item() / len(examples)
            for number, preview in enumerate(self.task.previews(clips[:PREVIEWS]), 1):
                self.logbook.preview(f"valid {number}", preview, self.step)
        self.network.train()
        self.logbook.scalars({f"valid/{name}": x for name, x in scores.items()}, self.step)
        log.info("step %d: validation loss %.3f", self.step, scores["loss"])
        return scores

    def _offer_best(self, scores: dict[str, float]) -> None:
        if math.isfinite(scores["loss"]) and self.saved_step:
            yardstick = fingerprint([clip.id for clip in self.data.valid], self.task.yardstick)
            progress = {"step": self.step, "valid_loss": scores["loss"], "yardstick": yardstick}
            self.run.offer_best(Checkpoint(self._model()[0], progress))

    def _save(self) -> None:
        """Weights in a streak of bad updates may be its cause, so they are not kept."""
        if not self.cluster.leads or self.step == self.saved_step:
            return
        model, unready = self._model()
        state = self.updater.state() | {UNREADY + name: x for name, x in unready.items()}
        state |= {KEPT + name: x for name, x in self.task.kept.items()}
        if self.diverged or not all(np.isfinite(x).all() for x in (model.weights | state).values()):
            log.warning("step %d is not saved: its weights may be ruined", self.step)
            return
        self.run.save(Checkpoint(model, self.progress | {"step": self.step}, state))
        self.saved_step = self.step

    def _model(self) -> tuple[Model, dict[str, Array]]:
        """The model and, apart so that no `--init` trusts them, parts still catching up."""
        with self.updater.averaged():
            weights = weights_of(self.network)
        behind = self.progress.get("fresh", []) if self.step < self.task.frozen_until else []
        unready = {
            name: weights.pop(name) for name in list(weights) if scaffold_part(name) in behind
        }
        return Model(self.kind, self.config, weights), unready

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM wait for the step to end and be saved. A second Ctrl-C does not."""

        def note(number: int, _: object) -> None:
            if self.signal and number == signal.SIGINT:
                raise KeyboardInterrupt
            self.signal = number

        on_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, note) for number in STOP_SIGNALS if on_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
