"""The work of the `evaluate` command: a vocoder's scores on a corpus, beside Griffin-Lim's."""

import contextlib
import importlib.util
import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from tqdm import tqdm

from parakeet.audio.files import read_audio
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array, resample
from parakeet.checkpoints.sources import Source
from parakeet.data.corpus import read_corpus
from parakeet.data.features import Crop
from parakeet.engine.devices import start_paddle
from parakeet.engine.runtime import Runtime
from parakeet.models.registry import Model
from parakeet.synthesis.loading import open_vocoder
from parakeet.synthesis.vocoder import Vocoder

log = logging.getLogger(__name__)

MEASURES = ("mel_distance", "stoi", "pesq", "nll", "speed")
LONGEST = 20  # seconds of a clip that are scored
KEPT = 8  # clips whose sounds are kept, for the page
LIKELIHOOD_FRAMES = 256  # at once
PESQ_RATE = 16000
RECORDING = "recording"

Scores = dict[str, float | None]  # None where a measure does not apply


@dataclass
class Evaluation:
    recipe: MelRecipe
    clips: dict[str, dict[str, Scores]] = field(default_factory=dict)  # by vocoder, then clip
    sounds: dict[str, dict[str, Array]] = field(default_factory=dict)  # by clip, then vocoder

    def means(self, vocoder: str) -> Scores:
        rows = self.clips[vocoder].values()
        columns = {name: [x for row in rows if (x := row[name]) is not None] for name in MEASURES}
        return {name: fmean(column) if column else None for name, column in columns.items()}


def evaluate(
    data: Path, source: Source | None, runtime: Runtime, most: int, options: dict[str, Any]
) -> Evaluation:
    clips = read_corpus(data)
    if len(clips) > most:
        log.info("scoring %d of %d clips, evenly spread; --clips sets how many", most, len(clips))
        clips = [clips[i] for i in np.linspace(0, len(clips) - 1, most).round().astype(int)]
    model = open_vocoder(source)
    recipe, vocoder = model.config.data.recipe, Vocoder(model, runtime)
    vocoder.check_options(**options)
    baseline = Vocoder(open_vocoder("griffin-lim", recipe), runtime)
    contenders = {
        baseline.name: (baseline, {"seed": options["seed"]}),
        vocoder.name: (vocoder, options),
    }
    likelihood = _likelihood(model, runtime) if model.kind == "waveflow" else None
    if not importlib.util.find_spec("pesq"):
        log.info("PESQ is left out; `pip install pesq` adds it")

    result = Evaluation(recipe, {name: {} for name in reversed(contenders)})
    for clip in tqdm(clips, unit="clip", leave=False, disable=None):
        recording = read_audio(clip.path)
        audio = recording.audio[: LONGEST * recording.sample_rate]
        audio = resample(audio, recording.sample_rate, recipe.sample_rate)
        crop = Crop(recipe.mel(audio), recipe.target(audio))
        sounds = {RECORDING: crop.audio}
        for name, (contender, given) in contenders.items():
            began = time.perf_counter()
            sounds[name] = contender.vocode(crop.mel, **given)
            speed = len(crop.audio) / recipe.sample_rate / (time.perf_counter() - began)
            nll = likelihood(crop) if likelihood and contender is vocoder else None
            scores = compare(sounds[name], crop.audio, recipe)
            result.clips[name][clip.id] = scores | {"nll": nll, "speed": speed}
        if len(result.sounds) < KEPT:
            result.sounds[clip.id] = sounds
    return result


def mel_distance(generated: Array, recording: Array, recipe: MelRecipe) -> float:
    """The mean difference of natural-log mels."""
    return float(np.abs(recipe.log_mel(generated) - recipe.log_mel(recording)).mean())


def compare(generated: Array, recording: Array, recipe: MelRecipe) -> Scores:
    """STOI and PESQ are None for a clip with too little speech."""
    from pystoi import stoi  # imports SciPy, which is slow

    rate = recipe.sample_rate
    scores: Scores = dict.fromkeys(("mel_distance", "stoi", "pesq"))
    scores["mel_distance"] = mel_distance(generated, recording, recipe)
    if not (recording.any() and generated.any()):
        return scores
    with (
        warnings.catch_warnings(action="error", category=RuntimeWarning),
        contextlib.suppress(RuntimeWarning, ValueError),
    ):
        scores["stoi"] = float(stoi(recording, generated, rate))
    if importlib.util.find_spec("pesq"):
        from pesq import PesqError, pesq

        with contextlib.suppress(PesqError):
            scores["pesq"] = pesq(
                PESQ_RATE, *(resample(x, rate, PESQ_RATE) for x in (recording, generated))
            )
    return scores


def _likelihood(model: Model, runtime: Runtime) -> Callable[[Crop], float | None]:
    """Training's `nll`, over a whole clip."""
    start_paddle(runtime.device, runtime.threads)
    import paddle

    from parakeet.training.tasks import tensors
    from parakeet.training.tasks.waveflow import WaveFlowTask

    task, hop = WaveFlowTask(model.config, model.network(), {}), model.config.data.hop_length
    size, block = task.whole(LIKELIHOOD_FRAMES), task.whole(1)

    @paddle.no_grad()
    def nll(crop: Crop) -> float | None:
        rng, total, frames = np.random.default_rng(0), 0.0, crop.mel.shape[1] // block * block
        for start in range(0, frames, size):
            stop = min(start + size, frames)
            part = task.example(
                Crop(crop.mel[:, start:stop], crop.audio[start * hop : stop * hop]), rng
            )
            batch = tensors({name: array[None] for name, array in part.items()})
            total += task.own_loss(batch).item() * (stop - start) / frames
        return total if frames else None

    return nll
