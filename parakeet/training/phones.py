"""Fits the aligner to a corpus: its clips are checked, and its phones get rows."""

import dataclasses
import functools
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


def read_aligner_corpus(
    folder: Path, config: AlignerConfig, only: list[Clip] | None = None
) -> tuple[list[Clip], set[str]]:
    """The clips to train on, unless `only` has them, and the phones that they have often enough."""
    espeak.check_language(config.data.language)
    heard: Counter[str] = Counter()
    count = functools.partial(count_tokens, config=config, heard=heard)
    for clip in only or ():
        count(clip)
    clips = only or read_short_clips(folder, config.data, count)
    return clips, {phone for phone, times in heard.items() if times >= RAREST}


def count_tokens(clip: Clip, config: AlignerConfig, heard: Counter[str] | None = None) -> int:
    words = spoken_words(clip.text, config.data.language)
    if heard is not None:
        heard.update(phone for word in words for phone in word.phones)
    return len(tokens_of(words, config.model).rows)


def fit_aligner(model: Model, phones: set[str], resuming: bool) -> Model:
    """A run that is under way keeps its rows: it has a density for unknown phones."""
    old = model.config
    assert isinstance(old, AlignerConfig)
    if resuming or not (added := sorted(phones.difference(old.model.phones))):
        return model
    network = old.model.model_copy(update={"phones": (*old.model.phones, *added)})
    config = old.model_copy(update={"model": network})
    if not model.weights:
        return dataclasses.replace(model, config=config)
    log.info("new phones: %s", " ".join(added))
    return grown(model, config)
