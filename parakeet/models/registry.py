"""The kinds of model, and a model as plain data."""

import dataclasses
import functools
import hashlib
import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError, listing
from parakeet.models.budget import MAX_PARAMETERS, parameter_budget
from parakeet.models.config import Config
from parakeet.models.interface import Engine

if TYPE_CHECKING:
    from paddle import nn


@dataclass(frozen=True)
class Kind:
    """Where a model's classes are, below `parakeet.models`. By name, as Paddle imports slowly."""

    config: str
    sampler: str
    network: str | None = None
    scaffold: str | None = None  # parts that only training needs, and a checkpoint may lack


KINDS = {
    "waveflow": Kind(
        "waveflow.config:WaveFlowConfig",
        "waveflow.sampler:WaveFlowSampler",
        "waveflow.network:WaveFlow",
    ),
    "vits": Kind(
        "vits.config:VITSConfig",
        "vits.sampler:VITSSampler",
        "vits.network:VITS",
        "vits.scaffold:Scaffold",
    ),
    "wavegrad": Kind(
        "wavegrad.config:WaveGradConfig",
        "wavegrad.sampler:WaveGradSampler",
        "wavegrad.network:WaveGrad",
    ),
    "glow-tts": Kind(
        "glow_tts.config:GlowTTSConfig",
        "glow_tts.sampler:GlowTTSSampler",
        "glow_tts.network:GlowTTS",
    ),
    "align-tts": Kind(
        "align_tts.config:AlignTTSConfig",
        "align_tts.sampler:AlignTTSSampler",
        "align_tts.network:AlignTTS",
    ),
    "aligner": Kind(
        "aligner.config:AlignerConfig",
        "aligner.sampler:AlignerSampler",
        "aligner.network:PhoneMixtures",
    ),
    "griffin-lim": Kind("config:Config", "griffin_lim:GriffinLimSampler"),
}
# What a network may have beyond its file's weights: enough to name all that are missing, and, with
# a scaffold, for its new parts.
SPARE_PARAMETERS = {False: 2 * 10**7, True: 10**8}
TRAINABLE = [name for name, kind in KINDS.items() if kind.network]


def config_class(kind: str) -> type[Config]:
    return pkgutil.resolve_name(f"parakeet.models.{KINDS[kind].config}")


def new_network(kind: str, config: Config, scaffold: bool = False) -> "nn.Layer":
    with parameter_budget(
        MAX_PARAMETERS, f"this {kind} would have over {MAX_PARAMETERS:,} parameters"
    ):
        return _build(kind, config, scaffold)


def _build(kind: str, config: Config, scaffold: bool) -> "nn.Layer":
    network = pkgutil.resolve_name(f"parakeet.models.{KINDS[kind].network}")(config)
    if scaffold and KINDS[kind].scaffold:
        network.scaffold = pkgutil.resolve_name(f"parakeet.models.{KINDS[kind].scaffold}")(config)
    return network


def scaffold_part(name: str) -> str | None:
    """The part that a tensor such as `scaffold.posterior.pre.bias` belongs to."""
    return name.split(".")[1] if name.startswith("scaffold.") else None


def weights_of(network: "nn.Layer") -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def packed(tensors: dict[str, Array], metadata: dict[str, str] | None = None) -> bytes:
    """As safetensors, which writes an array's memory as it lies, whatever its strides."""
    ordered = {name: np.require(array, requirements="C") for name, array in tensors.items()}
    return safetensors.numpy.save(ordered, metadata)


@dataclass(frozen=True)
class Model:
    """All that a checkpoint says about a model."""

    kind: str
    config: Config
    weights: dict[str, Array]
    source: str = "the model"  # for messages

    @functools.cached_property
    def digest(self) -> str:
        """Of the weights."""
        content = hashlib.sha256()
        for name, weight in sorted(self.weights.items()):
            content.update(f"{name}{weight.shape}".encode())
            content.update(np.ascontiguousarray(weight).data)
        return content.hexdigest()

    @property
    def scaffold_parts(self) -> set[str]:
        return set(filter(None, map(scaffold_part, self.weights)))

    def without_scaffold(self) -> "Model":
        weights = {name: x for name, x in self.weights.items() if not scaffold_part(name)}
        return dataclasses.replace(self, weights=weights) if self.scaffold_parts else self

    def sampler(self, engine: Engine) -> Any:
        """A `Sampler` for a vocoder, a `VoiceSampler` for a voice."""
        sampler = pkgutil.resolve_name(f"parakeet.models.{KINDS[self.kind].sampler}")
        return sampler(self.config, engine)

    def network(self, scaffold: bool = False) -> "nn.Layer":
        """The Paddle layers with these weights. Paddle alone would only warn of a bad fit.

        A part of the scaffold that has no weights at all is left as new.
        """
        parts = self.scaffold_parts
        heading = f"the tensors of {self.source} do not make the {self.kind} of its config"
        held, whole = sum(x.size for x in self.weights.values()), scaffold or bool(parts)
        most = min(2 * held + SPARE_PARAMETERS[whole], MAX_PARAMETERS)
        with parameter_budget(most, f"{heading}: it has {held:,} numbers, and needs over {most:,}"):
            network = _build(self.kind, self.config, whole)
        tensors = network.state_dict()
        shapes = {
            n: tuple(x.shape) for n, x in tensors.items() if scaffold_part(n) in (None, *parts)
        }
        problems = [f"{name} is missing" for name in shapes if name not in self.weights]
        for name, weight in self.weights.items():
            if name not in shapes:
                problems.append(f"{name} has no place in the network")
            elif weight.shape != shapes[name]:
                problems.append(f"{name} is {list(weight.shape)}, not {list(shapes[name])}")
            elif not np.isfinite(weight).all():
                problems.append(f"{name} holds NaN or infinity")
        if problems:
            raise ParakeetError(listing(heading, problems))
        for name, weight in self.weights.items():
            tensors[name].set_value(np.array(weight, order="C"))
        return network
