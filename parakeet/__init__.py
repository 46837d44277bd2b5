"""Parakeet: speech synthesis on PaddlePaddle."""

import os
from typing import TYPE_CHECKING

from parakeet import models
from parakeet.errors import ParakeetError

if TYPE_CHECKING:
    from parakeet.synthesis.aligner import Aligner
    from parakeet.synthesis.vocoder import Vocoder
    from parakeet.synthesis.voice import Voice

__version__ = "0.2.0"
__all__ = ["ParakeetError", "load", "models"]

# After each product, NumPy's threads would spin for 2^28 cycles on cores that a network needs.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")


def load(
    source: str | os.PathLike[str],
    device: str = "auto",
    engine: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    vocoder: str | os.PathLike[str] | None = None,
) -> "Vocoder | Voice | Aligner":
    """Opens a model, ready to synthesize.

    source: a catalogue name, a checkpoint, a run folder, or another project's file, folder or zip.
    device: `cpu`, `gpu`, `gpu:N`, or `auto` for a GPU if there is one.
    engine: `auto` compiles the network for a CPU; `paddle` runs its layers as a GPU does.
    precision: `auto` allows bfloat16 where it cannot be heard; `fp32` does not.
    threads: by default, the cores that this process may use.
    vocoder: a source too, for a voice that makes mels; by default, Griffin-Lim.
    """
    # Imported here so that `parakeet --help` starts at once.
    from parakeet.checkpoints.sources import open_model
    from parakeet.engine.runtime import Runtime
    from parakeet.synthesis.loading import start

    runtime = Runtime.choose(device, engine, precision, threads)
    return start(open_model(source), runtime, vocoder)
