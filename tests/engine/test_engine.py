import dataclasses
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import parakeet
from parakeet.engine import compiled, devices
from parakeet.engine.runtime import Runtime
from parakeet.synthesis.vocoder import Vocoder
from tests.support import REFERENCE, needs_compiler, random_mel, run, tiny_model

without_gpu = pytest.mark.skipif(devices.gpu_count() > 0, reason="this machine has a GPU")


@pytest.mark.parametrize("engine", ["paddle", pytest.param("auto", marks=needs_compiler)])
@pytest.mark.parametrize("name", ["waveflow", "waveflow-b"])
def test_synthesis_matches_paddlespeech(name, engine):
    case = np.load(REFERENCE / name / "case.npz")
    vocoder = parakeet.load(REFERENCE / name, "cpu", engine, "fp32")
    assert ("compiled" in vocoder.engine) == (engine == "auto")
    audio = vocoder.vocode(case["mel"], noise=case["noise"])
    np.testing.assert_allclose(audio, case["generated"], atol=1e-4)


@needs_compiler
@pytest.mark.parametrize(
    "settings",
    [
        {"n_group": 32, "kernel_size": [2, 4], "audio_gain": 3},
        {"data": {"hop_length": 300}, "upsample_factors": [15, 20]},
    ],
)
def test_compiled_equals_eager_at_any_length(settings):
    model = tiny_model(**settings)
    fast, eager = (
        Vocoder(model, Runtime.choose("cpu", engine, "fp32", None)) for engine in ("auto", "paddle")
    )
    assert "compiled" in fast.engine
    for frames in (1, 7, 30):
        audio = fast.vocode(random_mel(frames))
        assert len(audio) == frames * fast.hop_length
        np.testing.assert_allclose(audio, eager.vocode(random_mel(frames)), atol=1e-4)


@needs_compiler
def test_a_warm_start_imports_neither_paddle_nor_telemetry(checkpoint):
    parakeet.load(checkpoint, "cpu")
    script = f"""
import sys, numpy, parakeet
parakeet.load({str(checkpoint)!r}, "cpu").vocode(numpy.full((80, 2), -5))
print([name for name in ("paddle", "openvino_telemetry", "visualdl") if name in sys.modules])
"""
    assert run(sys.executable, "-c", script).out.strip() == "[]"


@needs_compiler
def test_a_damaged_cache_is_compiled_again(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path))
    before = parakeet.load(checkpoint, "cpu").vocode(random_mel(3))
    (blob,) = (tmp_path / "compiled").iterdir()
    blob.write_bytes(blob.read_bytes()[:500] + bytes(blob.stat().st_size - 500))
    np.testing.assert_array_equal(parakeet.load(checkpoint, "cpu").vocode(random_mel(3)), before)


@needs_compiler
def test_bfloat16_is_dropped_if_the_probe_sounds_different(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path))
    monkeypatch.setattr("parakeet.models.interface.MEL_CHANGE", 0)
    assert parakeet.load(checkpoint, "cpu").engine == "compiled for the CPU, float32"


@needs_compiler
def test_the_audios_own_updates_stay_float32():
    """With constant scales and shifts, no bfloat16 layer has a say in the result."""
    model = tiny_model()
    weights = {n: w * ("output_proj.weight" not in n) for n, w in model.weights.items()}
    model = dataclasses.replace(model, weights=weights)
    fast, eager = (
        Vocoder(model, Runtime.choose("cpu", engine, "auto", None)).vocode(random_mel(5))
        for engine in ("auto", "paddle")
    )
    np.testing.assert_allclose(fast, eager, atol=1e-5)


@needs_compiler
def test_a_wrong_compilation_is_never_used(checkpoint, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path))
    trace = compiled.trace

    def disagreeing(*arguments):
        onnx, expected = trace(*arguments)
        return onnx, expected * 2

    monkeypatch.setattr(compiled, "trace", disagreeing)
    assert parakeet.load(checkpoint, "cpu").engine == "Paddle on cpu, float32"
    assert "disagrees" in caplog.text
    assert not list(tmp_path.glob("compiled/*"))


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "CACHE_BYTES", 25)
    for age, name in enumerate(["recent", "old"]):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (100 - age, 100 - age))
    compiled._store(tmp_path / "new", bytes(10))
    assert {path.name for path in tmp_path.iterdir()} == {"new", "recent"}


@without_gpu
def test_asking_for_a_gpu_says_what_to_install():
    with pytest.raises(parakeet.ParakeetError, match="paddlepaddle-gpu"):
        parakeet.load("waveflow-mini", device="gpu")


@without_gpu
def test_an_idle_nvidia_gpu_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert devices.idle_gpu_advice() is None
    Path(tmp_path, "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Example'\n")
    Path(tmp_path, "nvidia-smi").chmod(0o755)
    assert "paddlepaddle-gpu" in devices.idle_gpu_advice()


@pytest.mark.parametrize(
    "choice", [{"device": "cuda"}, {"engine": "onnx"}, {"precision": "fp16"}, {"threads": 0}]
)
def test_unknown_choices(choice):
    with pytest.raises(parakeet.ParakeetError, match=next(iter(choice))):
        parakeet.load("griffin-lim", **choice)


@pytest.mark.parametrize(
    ("cpuinfo", "kernels"),
    [
        ("AuthenticAMD avx2 avx512f avx512cd avx512bw avx512dq avx512vl", "7"),
        ("AuthenticAMD avx avx2 avx512f", "5"),
        ("AuthenticAMD avx", None),
        ("GenuineIntel avx2", None),
    ],
)
def test_mkl_is_given_only_kernels_that_the_processor_has(cpuinfo, kernels):
    assert devices.mkl_kernels(cpuinfo) == kernels
