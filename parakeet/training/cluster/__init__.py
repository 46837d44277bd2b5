"""The processes of one run, and what they exchange."""

import os
import signal
from typing import TYPE_CHECKING

from parakeet.errors import ParakeetError

if TYPE_CHECKING:
    from paddle import Tensor, nn

# Set by our launcher: its process id, and the descriptors of the memory that a CPU's workers share.
LAUNCHER, MEMORY = "PARAKEET_LAUNCHER", "PARAKEET_MEMORY"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class LostProcessError(ParakeetError):
    """Another process of the run has gone. This one's weights are those of the last update."""


class Cluster:
    """This process's place, as a launcher set it. These methods are those of one that is alone."""

    def __init__(self) -> None:
        self.size = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
        self.rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
        self.local_size = int(os.environ.get("PADDLE_LOCAL_SIZE", 1))
        self.leads = self.rank == 0  # the leader alone touches the run folder
        self.launched = LAUNCHER in os.environ  # by our launcher, so all are on this machine

    def place(self, device: str) -> str:
        """This process's own device, of the kind that `device` is."""
        return device

    def connect(self) -> None:
        """Meets the others, once Paddle has started."""

    def wait_for_leader(self) -> None:
        """After work of its own."""

    def align(self, network: "nn.Layer") -> None:
        """Makes sure that all start from the leader's weights."""

    def mean(self, tensor: "Tensor") -> "Tensor":
        return tensor

    def share(self, data: bytes) -> bytes:
        """The leader's bytes, in every process: machines need not have a disk in common."""
        return data

    def agree(self, value: float) -> float:
        """The leader's."""
        return float(self.share(repr(value).encode()))

    def abandoned(self) -> bool:
        """Whether our launcher was killed, and so can no longer stop us."""
        return self.launched and os.getppid() != int(os.environ[LAUNCHER])


def find_cluster() -> Cluster:
    from parakeet.training.cluster.distributed import Distributed
    from parakeet.training.cluster.shared_memory import SharedMemory

    if (alone := Cluster()).size == 1:
        return alone
    return SharedMemory() if MEMORY in os.environ else Distributed()
