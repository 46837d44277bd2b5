"""Gives a model the interface of its kind."""

import dataclasses

from parakeet.audio.conversion import check_conversion
from parakeet.audio.mel import MelRecipe
from parakeet.checkpoints.catalogue import DEFAULT_ALIGNER, DEFAULT_VOCODER, DEFAULT_VOICE
from parakeet.checkpoints.sources import Source, open_model
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError
from parakeet.models.config import Config, DataConfig, MelVoiceConfig, VoiceConfig
from parakeet.models.registry import Model
from parakeet.synthesis.aligner import Aligner
from parakeet.synthesis.vocoder import Vocoder
from parakeet.synthesis.voice import Voice

USES = {
    Vocoder: "a vocoder: it takes mels, with `parakeet vocode`",
    Voice: "a voice: it takes text, with `parakeet say`",
    Aligner: "an aligner: it takes recordings and their text, with `parakeet align`",
}


def start(
    model: Model, runtime: Runtime, vocoder: Source | None = None
) -> Vocoder | Voice | Aligner:
    if _interface(model) is Voice or vocoder is not None:
        return start_voice(_expect(model, Voice), runtime, vocoder)
    return _interface(model)(model, runtime)


def start_voice(model: Model, runtime: Runtime, vocoder: Source | None = None) -> Voice:
    """The default vocoder is Griffin-Lim: it scores above the bundled ones, in any recipe."""
    if not isinstance(model.config, MelVoiceConfig):
        if vocoder is not None:
            raise ParakeetError(f"{model.source} makes its own audio, so it takes no vocoder")
        return Voice(model, runtime)
    recipe = model.config.data.recipe
    chosen = open_vocoder("griffin-lim" if vocoder is None else vocoder, recipe)
    check_conversion(recipe, chosen.config.data.recipe, (model.source, chosen.source))
    return Voice(model, runtime, Vocoder(chosen, runtime))


def open_voice(source: Source | None) -> Model:
    return _expect(open_model(DEFAULT_VOICE if source is None else source), Voice)


def open_aligner(source: Source | None) -> Model:
    return _expect(open_model(DEFAULT_ALIGNER if source is None else source), Aligner)


def open_vocoder(source: Source | None, recipe: MelRecipe | None = None) -> Model:
    """Griffin-Lim has no weights to tie it to a recipe, so it takes on that of its mels."""
    model = _expect(open_model(DEFAULT_VOCODER if source is None else source), Vocoder)
    if recipe and not model.weights:
        return dataclasses.replace(model, config=Config(data=DataConfig(**recipe.model_dump())))
    return model


def _interface(model: Model) -> type[Vocoder | Voice | Aligner]:
    if model.kind == "aligner":
        return Aligner
    return Voice if isinstance(model.config, VoiceConfig) else Vocoder


def _expect(model: Model, interface: type) -> Model:
    if _interface(model) is not interface:
        raise ParakeetError(f"{model.source} is {USES[_interface(model)]}")
    return model
