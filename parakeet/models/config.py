"""The sections and keys that every model's config has."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from parakeet.audio.mel import MelRecipe
from parakeet.schema import Settings
from parakeet.text.config import TextConfig

MAX_SIZE, MAX_DEPTH = 50_000, 100  # of any axis or list; of a stack of layers


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError(f"the kernel size {size} must be odd")
    return size


Odd = Annotated[PositiveInt, AfterValidator(_odd)]
Dropout = Annotated[float, Field(ge=0, lt=1)]


def check_heads(channels: int, *heads: int) -> None:
    for count in heads:
        if channels % count:
            raise ValueError(f"model.channels ({channels}) must be a multiple of the {count} heads")


def wavenet_reach(layers: int, kernel_size: int, dilation_rate: int) -> int:
    return sum(dilation_rate**layer for layer in range(layers)) * (kernel_size // 2)


class DataConfig(MelRecipe):
    batch_size: PositiveInt = 8  # over all processes
    valid_size: NonNegativeInt = 16
    clip_frames: PositiveInt = 65
    language: str = "en-us"

    @property
    def recipe(self) -> MelRecipe:
        return MelRecipe(**self.model_dump(include=set(MelRecipe.model_fields)))

    def check_upsampling(self, factors: tuple[int, ...]) -> None:
        if math.prod(factors) != self.hop_length:
            raise ValueError(
                f"model.upsample_factors {list(factors)} multiply to {math.prod(factors)}, "
                f"but data.hop_length is {self.hop_length}; the two must be equal"
            )


class TrainingConfig(Settings):
    lr: PositiveFloat = 2e-4
    warmup_steps: NonNegativeInt = 0
    lr_half_life: NonNegativeInt = 0  # in steps; 0 holds the rate
    max_grad_norm: NonNegativeFloat = 10.0  # 0 never clips
    average_decay: float = Field(default=0.0, ge=0, lt=1)  # 0 keeps no average of the weights
    precision: Literal["auto", "fp32"] = "auto"
    micro_batch: NonNegativeInt = 0  # clips in one pass of a process; 0 suits the device
    max_iteration: PositiveInt = 3_000_000
    log_interval: PositiveInt = 10
    valid_interval: PositiveInt = 1000
    save_interval: PositiveInt = 10_000
    keep_checkpoints: PositiveInt = 3
    seed: NonNegativeInt = 0


class VocoderTrainingConfig(TrainingConfig):
    optimizer: Literal["adam", "soap"] = "adam"
    spectral_weight: NonNegativeFloat = 0.0
    spectral_start: NonNegativeInt = 0  # steps before the spectral loss joins in
    recompute: bool = False  # each block's activations, in the backward pass, to save memory


class Config(Settings):
    """A model's own config narrows these sections. Its defaults are the paper's recipe."""

    data: DataConfig = DataConfig()
    model: Settings = Settings()
    training: TrainingConfig = TrainingConfig()

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        for key, value in self.flat().items():
            if key.startswith(("model.", "scaffold.")) or key.endswith(
                ("batch_size", "clip_frames")
            ):
                most = MAX_DEPTH if key.endswith(("layers", "flows", "dilation_rate")) else MAX_SIZE
                if _largest(value) > most:
                    raise ValueError(f"{key} is {value!r:.60}, past the limit of {most}")
        if (reach := getattr(self.model, "flow_reach", 0)) > MAX_SIZE:
            raise ValueError(f"the flows' dilations reach {reach:.3g} frames, past {MAX_SIZE}")
        return self


def _largest(value: object) -> int:
    if isinstance(value, tuple):
        return max([len(value), *map(_largest, value)])
    return value if isinstance(value, int) else 0


class TranscribedDataConfig(DataConfig):
    batch_size: PositiveInt = 32
    peak: float = Field(default=0.0, ge=0, le=1)
    max_seconds: PositiveFloat = 20.0  # longer clips are left out
    columns: tuple[str, ...] = ()  # of the metadata, where they cannot be told apart


class VoiceDataConfig(TranscribedDataConfig):
    clip_frames: PositiveInt = 32
    fmax: PositiveFloat = 11025.0


class MelVoiceDataConfig(VoiceDataConfig):
    fmax: PositiveFloat = 8000.0  # as the vocoders'


class AligningTrainingConfig(TrainingConfig):
    # For these first steps of a new network, a fading prior holds alignments near the diagonal.
    guide_steps: NonNegativeInt = 1000


class VoiceNetworkConfig(Settings):
    n_symbols: PositiveInt = 256  # rows of the embedding; spare ones take symbols that come later
    speakers: tuple[str, ...] = ()  # training fills these in from the corpus
    speaker_channels: NonNegativeInt = 0
    d_vectors: bool = False  # speakers are vectors from a speaker encoder, not learnt rows


class SynthesisConfig(Settings):
    """A voice's defaults."""

    noise_scale: NonNegativeFloat = 0.667
    duration_noise_scale: NonNegativeFloat = 0.8
    length_scale: PositiveFloat = 1.0
    speaker: NonNegativeInt = 0
    max_frames: NonNegativeInt = 0  # in a sentence; 0 is no limit


class VoiceConfig(Config):
    data: VoiceDataConfig = VoiceDataConfig()
    model: VoiceNetworkConfig = VoiceNetworkConfig()
    text: TextConfig = TextConfig()
    synthesis: SynthesisConfig = SynthesisConfig()

    @model_validator(mode="after")
    def _check_rows(self) -> Self:
        if self.text.size > self.model.n_symbols:
            raise ValueError(
                f"the symbol table has {self.text.size} ids, but model.n_symbols is only "
                f"{self.model.n_symbols}"
            )
        if (self.model.d_vectors or self.model.speakers) and not self.model.speaker_channels:
            raise ValueError("model.speaker_channels must give the width of a speaker's vector")
        return self


class MelVoiceConfig(VoiceConfig):
    """A voice that makes mels, and needs a vocoder."""

    data: MelVoiceDataConfig = MelVoiceDataConfig()
    training: AligningTrainingConfig = AligningTrainingConfig()


def speaker_names(ids: Mapping[str, int], count: int) -> tuple[str, ...]:
    """In the order of their ids. A speaker without a name goes by its id."""
    names = {index: name.strip() for name, index in ids.items()}
    return tuple(names.get(index, str(index)) for index in range(count))
