"""Fits a voice to a corpus: its clips are checked, and its symbols and speakers get rows."""

import dataclasses
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.data.corpus import Clip, read_corpus
from parakeet.data.utterances import read_d_vector
from parakeet.engine.devices import import_paddle
from parakeet.errors import ParakeetError
from parakeet.models.config import Config, TranscribedDataConfig, VoiceConfig
from parakeet.models.registry import Model, new_network, scaffold_part, weights_of
from parakeet.text.config import TextConfig
from parakeet.text.frontend import Frontend
from parakeet.text.words import check_pace

log = logging.getLogger(__name__)

SPEAKER_CHANNELS = 256  # unless the config says otherwise
UNNAMED = "new"  # the speaker of a corpus that names none, in a voice that has others


class Tokenizer:
    """Counts tokens under a symbol table that grows to hold every text that it meets."""

    def __init__(self, text: TextConfig, language: str) -> None:
        self.text, self.language = text, language
        self.symbols: set[str] = set()
        self._frontend = Frontend(text, language)

    def count(self, text: str) -> int:
        if not (needed := self._frontend.symbols(text)) <= self.symbols:
            self.symbols |= needed
            self._frontend = Frontend(self.text.with_symbols(self.symbols), self.language)
        return len(self._frontend.encode(text))


def too_many_tokens(clip: Clip, tokens: int, data: TranscribedDataConfig) -> str | None:
    if tokens > (frames := math.floor(clip.seconds * data.sample_rate / data.hop_length)):
        return f"{clip.id} has {tokens} tokens but only {frames} frames; is this its text?"
    return None


def read_voice_corpus(folder: Path, config: VoiceConfig) -> tuple[list[Clip], set[str]]:
    """The clips to train on, and the symbols that their texts need."""
    tokenizer = Tokenizer(config.text, config.data.language)

    def tokens(clip: Clip) -> int:
        if config.model.d_vectors:
            read_d_vector(clip, config.model.speaker_channels)
        return tokenizer.count(clip.text)

    return read_short_clips(folder, config.data, tokens), tokenizer.symbols


def read_short_clips(
    folder: Path, data: TranscribedDataConfig, count_tokens: Callable[[Clip], int]
) -> list[Clip]:
    def check(clip: Clip) -> str | None:
        check_pace(clip.text, clip.seconds)
        long = clip.seconds > data.max_seconds
        return None if long else too_many_tokens(clip, count_tokens(clip), data)

    clips = read_corpus(folder, True, data.columns, check)
    short = [clip for clip in clips if clip.seconds <= data.max_seconds]
    limit = f"data.max_seconds ({data.max_seconds:g})"
    if not short:
        raise ParakeetError(f"every clip in {folder} is longer than {limit}; cut them by sentence")
    if long := [clip.id for clip in clips if clip.seconds > data.max_seconds]:
        log.info("leaving out %d clips longer than %s: %s", len(long), limit, ", ".join(long[:5]))
    return short


def fit_voice(model: Model, clips: list[Clip], symbols: set[str], resuming: bool) -> Model:
    old = model.config
    assert isinstance(old, VoiceConfig)
    text = old.text.with_symbols(symbols)
    if model.weights and (added := sorted(text.symbols.keys() - old.text.symbols.keys())):
        log.info("new symbols: %s", " ".join(added))
    values: dict[str, Any] = old.model_dump() | {"text": text}
    values["model"]["n_symbols"] = max(old.model.n_symbols, text.size)

    names = list(dict.fromkeys(clip.speaker or UNNAMED for clip in clips))
    if not old.model.d_vectors and (len(names) > 1 or old.model.speaker_channels):
        speakers = tuple(dict.fromkeys([*old.model.speakers, *names]))
        width = old.model.speaker_channels or SPEAKER_CHANNELS
        values["model"] |= {"speakers": speakers, "speaker_channels": width}
        if speakers[min(old.synthesis.speaker, len(speakers) - 1)] not in names:
            values["synthesis"]["speaker"] = speakers.index(names[0])
        log.info("speakers: %s", ", ".join(names))
    config = type(old).checked(values, "the config")
    if config.model == old.model or not model.weights:
        return dataclasses.replace(model, config=config)
    if resuming:
        raise ParakeetError(
            "the corpus now has speakers or symbols that this run has no rows for. Pass the run as "
            "--init, and choose a new --output"
        )
    return grown(model, config)


def grown(model: Model, config: Config) -> Model:
    """The same voice in a larger network: new rows are the old ones' mean, new layers silent."""
    import_paddle().seed(config.training.seed)
    model.network()  # refuses tensors that do not fit
    parts, weights = (None, *model.scaffold_parts), {}
    for name, new in weights_of(new_network(model.kind, config, len(parts) > 1)).items():
        if (old := model.weights.get(name)) is not None:
            if old.shape[1:] != new.shape[1:]:  # a kernel that now also takes the speaker
                old = np.pad(old, [(0, b - a) for a, b in zip(old.shape, new.shape, strict=True)])
            spare = np.broadcast_to(old.mean(axis=0), new[len(old) :].shape)
            weights[name] = np.concatenate([old, spare])
        elif scaffold_part(name) in parts:
            # A direction must not be zero, nor the rows that the silent layers will learn from.
            weights[name] = new * (name.endswith("weight_v") or name == "speakers.weight")
    return dataclasses.replace(model, config=config, weights=weights)
