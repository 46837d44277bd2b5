"""Small models, corpora and runs that several test modules use."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile

from parakeet.audio.probe import probe_audio
from parakeet.engine.devices import gpu_count, import_paddle
from parakeet.engine.runtime import can_compile
from parakeet.models.registry import Model, new_network, weights_of
from parakeet.models.waveflow.config import WaveFlowConfig

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests/reference"
SPEECH = ROOT / "examples/sample_corpus/wavs"
RATE = 22050
TINY = {"n_flows": 2, "n_layers": 2, "n_group": 8, "channels": 4}
COMMAND = [sys.executable, "-m", "parakeet"]

# Runs a command that may not look up or reach any host but this one, and tells of each attempt.
WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "127.0.0.1"
    else:
        return
    if host not in ("127.0.0.1", "::1"):
        print("attempt:", event, host, file=sys.stderr, flush=True)
        raise OSError("only loopback is allowed")
sys.addaudithook(watch)
import parakeet.__main__
"""

needs_compiler = pytest.mark.skipif(not can_compile(), reason="no paddle2onnx for this Python")
needs_gpu = pytest.mark.skipif(not gpu_count(), reason="needs a CUDA GPU")


@dataclass
class Result:
    status: int
    out: str
    err: str


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


def tiny_model(data=None, **network):
    """A WaveFlow with random weights, whose flows are not the identity."""
    config = WaveFlowConfig(data=data or {}, model=TINY | network)
    import_paddle().seed(0)
    weights = weights_of(new_network("waveflow", config))
    rng = np.random.default_rng(0)
    for name, weight in weights.items():
        if "output_proj" in name or "conditioner" in name:
            weight += 0.1 * rng.standard_normal(weight.shape, np.float32)
    return Model("waveflow", config, weights)


def sound(seconds=0.3, rate=RATE):
    return probe_audio(round(seconds * rate), rate)


def random_mel(frames):
    return np.random.default_rng(0).normal(-5, 2, (80, frames)).astype(np.float32)


def write_sound(path, seconds=0.3, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound(seconds, rate), rate, **options)
    return path


def write_corpus(folder, clips=5):
    for index in range(clips):
        write_sound(folder / f"wavs/clip{index}.wav", 0.2 + 0.05 * index)
    lines = "".join(f"clip{index}|Sentence {index}, in short.\n" for index in range(clips))
    (folder / "metadata.csv").write_text(lines)
    return folder


def training(corpus, output, steps, device="cpu", **settings):
    """The arguments of a tiny run. A keyword such as `training__lr` sets `training.lr`."""
    opts = {f"model.{key}": value for key, value in TINY.items()}
    opts |= {"data.batch_size": 2, "data.clip_frames": 4, "training.lr": 2e-3}
    opts |= {"training.max_iteration": steps, "training.log_interval": 1}
    opts |= {key.replace("__", "."): value for key, value in settings.items()}
    return train_arguments("waveflow", corpus, output, opts, device=device)


def decibels_below(signal, other):
    """How far the difference of the two lies below `signal`."""
    return 20 * np.log10(np.linalg.norm(signal) / (np.linalg.norm(signal - other) + 1e-20))


def randomized(kind, config):
    """A model with random weights and no layer that is all zero."""
    import_paddle().seed(0)
    weights, rng = weights_of(new_network(kind, config)), np.random.default_rng(0)
    for weight in weights.values():
        if not weight.any():
            weight += 0.1 * rng.standard_normal(weight.shape, np.float32)
    return Model(kind, config, weights)


def case(name):
    return dict(np.load(REFERENCE / name / "case.npz"))


def train_arguments(kind, corpus, output, settings, init=None, device="cpu"):
    flags = ["--data", corpus, "--output", output, "--device", device, "--threads", 1]
    flags += ["--init", init] if init else []
    pairs = ({"training.log_interval": 1} | settings).items()
    return list(map(str, ["train", kind, *flags, "--opts", *(x for pair in pairs for x in pair)]))


ENGINES = ["paddle", pytest.param("auto", marks=needs_compiler)]
