"""The kinds of model, and a model as plain data."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError, listing
from parakeet.models.config import Config
from parakeet.models.interface import Engine, Sampler

if TYPE_CHECKING:
    from paddle import nn


@dataclass(frozen=True)
class Kind:
    """Where a model's classes are, below `parakeet.models`. By name, as Paddle imports slowly."""

    config: str
    sampler: str
    network: str | None = None


KINDS = {
    "waveflow": Kind(
        "waveflow.config:WaveFlowConfig",
        "waveflow.sampler:WaveFlowSampler",
        "waveflow.network:WaveFlow",
    ),
    "griffin-lim": Kind("config:Config", "griffin_lim:GriffinLimSampler"),
}
TRAINABLE = [name for name, kind in KINDS.items() if kind.network]


def config_class(kind: str) -> type[Config]:
    return pkgutil.resolve_name(f"parakeet.models.{KINDS[kind].config}")


def new_network(kind: str, config: Config) -> "nn.Layer":
    return pkgutil.resolve_name(f"parakeet.models.{KINDS[kind].network}")(config)


def weights_of(network: "nn.Layer") -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


@dataclass(frozen=True)
class Model:
    """All that a checkpoint says about a model."""

    kind: str
    config: Config
    weights: dict[str, Array]
    source: str = "the model"  # for messages

    def sampler(self, engine: Engine) -> Sampler:
        sampler = pkgutil.resolve_name(f"parakeet.models.{KINDS[self.kind].sampler}")
        return sampler(self.config, engine)

    def network(self) -> "nn.Layer":
        """The Paddle layers with these weights. Paddle alone would only warn of a bad fit."""
        network = new_network(self.kind, self.config)
        shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        problems = [f"{name} is missing" for name in shapes if name not in self.weights]
        for name, weight in self.weights.items():
            if name not in shapes:
                problems.append(f"{name} has no place in the network")
            elif weight.shape != shapes[name]:
                problems.append(f"{name} is {list(weight.shape)}, not {list(shapes[name])}")
            elif not np.isfinite(weight).all():
                problems.append(f"{name} holds NaN or infinity")
        if problems:
            heading = f"the tensors of {self.source} do not make the {self.kind} of its config"
            raise ParakeetError(listing(heading, problems))
        network.set_state_dict(self.weights)
        return network
