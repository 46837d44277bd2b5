"""These run wherever Paddle finds a CUDA GPU."""

import numpy as np
import pytest

from parakeet.engine.devices import gpu_count
from parakeet.tools.doctor import gradients, self_test
from tests.support import COMMAND, needs_compiler, needs_gpu, run, tiny_model, training
from tests.training.support import logged
from tests.voices import tiny_voice


def losses(corpus, folder, device, *flags):
    for steps in (10, 20):
        result = run(*COMMAND, *training(corpus, folder, steps, device), *flags)
        assert result.status == 0, result.err
        assert f"on {device}" in result.err
    return {record.id: record.value for record in logged(folder, "train/loss")}


@needs_gpu
@pytest.mark.parametrize("flags", [["--precision", "fp32"], [], ["--nprocs", "2"]])
def test_a_gpu_trains_and_resumes_like_the_cpu(corpus, checkpoint, tmp_path, flags):
    if "--nprocs" in flags and gpu_count() < 2:
        pytest.skip("needs two GPUs")
    expected = losses(corpus, tmp_path / "cpu", "cpu", "--init", checkpoint)
    found = losses(corpus, tmp_path / "gpu", "gpu", "--init", checkpoint, *flags)
    assert found[20] == pytest.approx(expected[20], abs=0.05)


@needs_gpu
def test_doctor_passes_on_a_gpu():
    result = run(*COMMAND, "doctor", "--device", "gpu")
    assert result.status == 0, result.out + result.err
    assert "waveflow-mini gradients (gpu:0, float32)" in result.out
    assert "vits gradients (gpu:0, float32)" in result.out


@pytest.mark.parametrize("make", [tiny_model, lambda: tiny_voice(scaffold=True)])
def test_doctors_gradients_reach_every_weight_and_repeat(make):
    model = make()
    found = gradients(model, "cpu", None)
    assert len(found) == sum(weight.size for weight in model.weights.values())
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(gradients(model, "cpu", None), found)


@needs_compiler
def test_doctor_can_test_a_voice():
    (finding,) = self_test(tiny_voice(), "cpu")
    assert finding.healthy, finding.detail
