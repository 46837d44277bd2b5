"""The work of the `tune` command: a search for the noise schedule that suits one WaveGrad."""

import dataclasses
import itertools
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tqdm import tqdm

from parakeet.checkpoints.format import Checkpoint, check_new_path, write_checkpoint
from parakeet.checkpoints.sources import Source, open_model
from parakeet.data.corpus import read_corpus
from parakeet.data.features import Crop, Features
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.wavegrad import schedule
from parakeet.models.wavegrad.config import WaveGradConfig, WaveGradSynthesisConfig
from parakeet.synthesis.loaded import check_ranges
from parakeet.synthesis.vocoder import Vocoder
from parakeet.tools.evaluation import mel_distance

log = logging.getLogger(__name__)

CROPS, CROP_SECONDS = 8, 0.75
KNOTS = 6  # a longer schedule is interpolated between this many noise levels
LEAST_RATIO, LEAST_GAP = -8.0, 0.01  # logarithms of noise over signal
FIRST_STRIDE, LAST_STRIDE = 1.0, 0.1


def tune(
    data: Path, source: Source, steps: int, output: Path, runtime: Runtime, seed: int, trials: int
) -> None:
    check_ranges(steps=steps, seed=seed)
    check_new_path(output)
    model = open_model(source)
    if not isinstance(config := model.config, WaveGradConfig):
        raise ParakeetError(f"{model.source} is a {model.kind}; only a WaveGrad has a schedule")
    published = schedule.choose_betas(steps)
    sample = _sample(data, config, np.random.default_rng(seed))
    vocoder = Vocoder(model, runtime)

    def distance(betas: np.ndarray) -> float:
        generated = vocoder.vocode(sample.mel, seed, betas=betas)
        return mel_distance(generated, sample.audio, vocoder.recipe)

    # More noise than training ever added means nothing to the network.
    most = schedule.log_ratios(np.linspace(*config.model.train_betas, config.model.train_steps))[-1]
    start = schedule.log_ratios(
        schedule.from_log_ratios(schedule.log_ratios(published), min(steps, KNOTS))
    )
    knots, after = descend(
        lambda x: distance(schedule.from_log_ratios(x, steps)), start, most, trials
    )
    before = distance(published)
    betas = schedule.from_log_ratios(knots, steps) if after < before else published
    log.info("mel distance: %.3f untuned, %.3f tuned", before, min(before, after))
    synthesis = WaveGradSynthesisConfig(betas=betas.tolist())
    tuned = dataclasses.replace(model, config=config.model_copy(update={"synthesis": synthesis}))
    write_checkpoint(output, Checkpoint(tuned))


def descend(
    cost: Callable[[np.ndarray], float], start: np.ndarray, most: float, trials: int
) -> tuple[np.ndarray, float]:
    """A pattern search over rising values. Each move shifts one, or all on one side of it."""
    size = len(start)
    moves = np.unique(np.vstack([np.tri(size), np.tri(size).T, np.eye(size)]), axis=0)
    moves = moves[np.argsort(-moves.sum(axis=1), kind="stable")]
    ladder = LEAST_GAP * np.arange(size)
    best, lowest, stride = start, cost(start), FIRST_STRIDE
    with tqdm(total=trials, unit="trial", leave=False, disable=None) as bar:
        while stride >= LAST_STRIDE:
            for move, sign in itertools.product(moves, (-1, 1)):
                while trials:
                    moved = np.sort(best + sign * stride * move - ladder)
                    tried = moved.clip(LEAST_RATIO, most - ladder[-1]) + ladder
                    trials -= 1
                    bar.update()
                    if (found := cost(tried)) >= lowest:
                        break
                    best, lowest = tried, found
            stride /= 2
    return best, lowest


def _sample(data: Path, config: WaveGradConfig, rng: np.random.Generator) -> Crop:
    """Crops from all over the corpus, end to end."""
    clips, recipe = read_corpus(data), config.data.recipe
    frames, crops = round(CROP_SECONDS * recipe.sample_rate / recipe.hop_length), []
    for index in np.linspace(0, len(clips) - 1, CROPS).round().astype(int):
        features = Features(clips[index], recipe)
        crops.append(features.random_crop(min(frames, len(features)), rng))
    return Crop(np.hstack([crop.mel for crop in crops]), np.hstack([crop.audio for crop in crops]))
