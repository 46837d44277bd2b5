"""Gives a model the interface of its kind."""

from parakeet.checkpoints.catalogue import DEFAULT_VOCODER, DEFAULT_VOICE
from parakeet.checkpoints.sources import Source, open_model
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.config import VoiceConfig
from parakeet.models.registry import Model
from parakeet.synthesis.vocoder import Vocoder
from parakeet.synthesis.voice import Voice


def start(model: Model, runtime: Runtime) -> Vocoder | Voice:
    return (Voice if isinstance(model.config, VoiceConfig) else Vocoder)(model, runtime)


def open_voice(source: Source | None) -> Model:
    model = open_model(DEFAULT_VOICE if source is None else source)
    if not isinstance(model.config, VoiceConfig):
        raise ParakeetError(f"{model.source} is a vocoder: it takes mels, with `parakeet vocode`")
    return model


def open_vocoder(source: Source | None) -> Model:
    model = open_model(DEFAULT_VOCODER if source is None else source)
    if isinstance(model.config, VoiceConfig):
        raise ParakeetError(f"{model.source} is a voice: it takes text, with `parakeet say`")
    return model
