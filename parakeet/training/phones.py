"""Fits the aligner to a corpus: its clips are checked, and its phones get rows."""

import dataclasses
import logging
from collections import Counter
from pathlib import Path

from parakeet.data.corpus import Clip
from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.aligner.tokens import tokens_of
from parakeet.models.registry import Model
from parakeet.text import espeak
from parakeet.text.phones import spoken_words
from parakeet.training.voices import grown, read_short_clips

log = logging.getLogger(__name__)

RAREST = 5  # a phone that is heard less often would only learn its few frames by heart


def read_aligner_corpus(folder: Path, config: AlignerConfig) -> list[Clip]:
    espeak.check_language(config.data.language)
    return read_short_clips(folder, config.data, lambda clip: count_tokens(clip, config))


def count_tokens(clip: Clip, config: AlignerConfig) -> int:
    return len(tokens_of(spoken_words(clip.text, config.data.language), config.model).rows)


def fit_aligner(model: Model, clips: list[Clip], resuming: bool) -> Model:
    """A run that is under way keeps its rows: it has a density for unknown phones."""
    old = model.config
    assert isinstance(old, AlignerConfig)
    if resuming:
        return model
    words = (word for clip in clips for word in spoken_words(clip.text, old.data.language))
    counts = Counter(phone for word in words for phone in word.phones)
    if not (
        added := sorted(x for x, n in counts.items() if n >= RAREST and x not in old.model.phones)
    ):
        return model
    network = old.model.model_copy(update={"phones": (*old.model.phones, *added)})
    config = old.model_copy(update={"model": network})
    if not model.weights:
        return dataclasses.replace(model, config=config)
    log.info("new phones: %s", " ".join(added))
    return grown(model, config)
