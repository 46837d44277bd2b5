import errno
import shutil
import signal
from pathlib import Path

import numpy as np
import paddle
import pytest

from parakeet.checkpoints.format import read_checkpoint
from parakeet.checkpoints.sources import open_model
from parakeet.training import loop
from parakeet.training.run_folder import RunFolder
from parakeet.training.spectral import SpectralLoss
from parakeet.training.tasks.waveflow import WaveFlowTask
from tests.support import RATE, REFERENCE, sound, training, write_corpus, write_sound
from tests.training.support import assert_same_weights, logged, running

FULL = {
    "training__average_decay": 0.9,
    "training__warmup_steps": 3,
    "training__lr_half_life": 50,
    "training__max_grad_norm": 0.5,
    "training__spectral_weight": 0.1,
    "training__spectral_start": 55,
    "training__save_interval": 10,
    "training__valid_interval": 20,
}


def names(run):
    return sorted(path.stem for path in (run / "checkpoints").iterdir())


def test_a_run_learns_logs_and_keeps_the_latest_and_the_best(cli, corpus, tmp_path):
    result = cli(*training(corpus, tmp_path, 60, **FULL))
    assert (result.status, result.out) == (0, f"{tmp_path}\n")
    assert "on cpu" in result.err
    assert names(tmp_path) == ["best", "step-40", "step-50", "step-60"]
    nll = [record.value for record in logged(tmp_path, "train/nll")]
    assert np.mean(nll[-10:]) < nll[0] - 0.3
    rates = [record.value for record in logged(tmp_path, "train/learning_rate")]
    assert (rates[0], rates[49]) == pytest.approx((2e-3 / 3 * 0.5**0.02, 1e-3))
    assert len(logged(tmp_path, "train/spectral")) == 5
    for tag in ("gradient_norm", "steps_per_second"):
        assert all(record.value > 0 for record in logged(tmp_path, f"train/{tag}"))
    best = min(logged(tmp_path, "valid/loss"), key=lambda record: record.value)
    assert read_checkpoint(RunFolder(tmp_path).best).progress["step"] == best.id
    assert len(logged(tmp_path, "valid 1/generated", "audio")) == 3
    assert len(logged(tmp_path, "valid 1/recording above generated", "image")) == 3


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_weights(cli, corpus, tmp_path, number):
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    arguments = training(corpus, broken, 60, **FULL)
    with running(arguments, (broken / "checkpoints/step-10.safetensors").exists) as process:
        process.send_signal(number)
        said = process.communicate(timeout=60)[1]
    step = RunFolder(broken).latest().progress["step"]
    assert step < 60
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert f"stopped at step {step};" in said
    assert f"resuming from step {step}\n" in cli(*arguments).err
    cli(*training(corpus, whole, 60, **FULL))
    assert_same_weights(broken, whole)
    curves = [[(r.id, r.value) for r in logged(run, "train/loss")] for run in (broken, whole)]
    assert curves[0] == curves[1]


def test_steps_after_the_last_checkpoint_and_a_torn_record_leave_the_log(cli, corpus, tmp_path):
    arguments = training(corpus, tmp_path, 6, training__save_interval=3)
    cli(*arguments)
    (tmp_path / "checkpoints/step-6.safetensors").unlink()
    with next(tmp_path.glob("vdlrecords*")).open("ab") as file:
        file.write(b"\x40\0\0\0\0\0\0\0torn")
    cli(*arguments)
    assert [record.id for record in logged(tmp_path, "train/loss")] == [1, 2, 3, 4, 5, 6]


def test_a_run_in_format_version_1_resumes_with_its_optimizer(cli, corpus, tmp_path):
    run = shutil.copytree(REFERENCE / "run-version-1", tmp_path / "run")
    before = RunFolder(run).latest().state
    result = cli(*training(corpus, run, 3, training__average_decay=0.9))
    assert (result.status, "resuming from step 2" in result.err) == (0, True)
    after = RunFolder(run).latest().state
    assert after.keys() == before.keys()
    decay = "optimizer/conditioner.0.bias_beta1_pow_acc"
    assert after[decay] == pytest.approx(0.9 * before[decay])


def test_resuming_with_changes(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path, 2))
    assert "complete" in cli(*training(corpus, tmp_path, 2)).err
    refused = cli(*training(corpus, tmp_path, 4, model__channels=6, data__fmax=7000))
    assert refused.status == 1
    assert "channels was 4 and is now 6" in refused.err
    assert "fmax was 8000" in refused.err
    changed = cli(*training(corpus, tmp_path, 4, data__batch_size=3, training__lr=1e-4))
    assert "batch_size was 2 and is now 3; training.lr was 0.002 and is now 0.0001" in changed.err
    assert "step-4" in names(tmp_path)


def test_the_saved_weights_are_the_average(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path, 3, training__average_decay=0.2, training__save_interval=1))
    before = read_checkpoint(tmp_path / "checkpoints/step-2.safetensors").model.weights
    after = RunFolder(tmp_path).latest()
    for name, weight in after.model.weights.items():
        expected = 0.2 * before[name] + 0.8 * after.state[f"latest/{name}"]
        np.testing.assert_allclose(weight, expected, atol=1e-6)


def test_gradients_are_clipped(cli, corpus, tmp_path):
    cli(*training(corpus, tmp_path, 1, training__max_grad_norm=0.01))
    state = RunFolder(tmp_path).latest().state
    first = np.concatenate([x.ravel() for name, x in state.items() if name.endswith("moment1")])
    assert np.linalg.norm(first) == pytest.approx(0.1 * 0.01, rel=1e-3)  # Adam keeps a tenth


def test_init_starts_from_a_model(cli, corpus, checkpoint, tmp_path):
    cli(*training(corpus, tmp_path, 1, training__lr=1e-6), "--init", checkpoint)
    assert_same_weights(tmp_path, checkpoint, atol=2e-6)


def test_two_trainers_cannot_share_a_folder(cli, corpus, tmp_path):
    with RunFolder(tmp_path).locked():
        assert "another trainer" in cli(*training(corpus, tmp_path, 1)).err


def test_awkward_corpora_train(cli, tmp_path):
    folder = write_corpus(tmp_path / "corpus", 3)
    write_sound(folder / "wavs/clip1.wav", 0.001)
    write_sound(folder / "wavs/clip2.wav", rate=44100)
    result = cli(*training(folder, tmp_path / "run", 2, data__batch_size=8))
    assert result.status == 0
    assert "1 at 44100 Hz" in result.err


def poison(monkeypatch, steps):
    losses = WaveFlowTask.losses

    def poisoned(self, batch, step):
        factor = np.nan if step in steps else 1.0
        return {name: loss * factor for name, loss in losses(self, batch, step).items()}

    monkeypatch.setattr(WaveFlowTask, "losses", poisoned)


def test_one_bad_update_is_skipped(cli, corpus, tmp_path, monkeypatch):
    poison(monkeypatch, [2])
    result = cli(*training(corpus, tmp_path, 4))
    assert result.status == 0
    assert "skipping step 2" in result.err
    assert all(np.isfinite(weight).all() for weight in open_model(tmp_path).weights.values())


def test_lasting_bad_updates_stop_the_run(cli, corpus, tmp_path, monkeypatch):
    poison(monkeypatch, range(3, 99))
    result = cli(*training(corpus, tmp_path, 50, training__save_interval=2))
    assert result.status == 1
    assert "clip2" in result.err
    assert names(tmp_path) == ["step-2"]


def test_a_batch_in_parts_equals_the_whole(cli, corpus, tmp_path):
    for size in (2, 5):
        cli(
            *training(
                corpus, tmp_path / str(size), 3, data__batch_size=5, training__micro_batch=size
            )
        )
    assert_same_weights(tmp_path / "2", tmp_path / "5", atol=1e-5)
    parts, whole = ([x.value for x in logged(tmp_path / n, "train/gradient_norm")] for n in "25")
    assert parts == pytest.approx(whole, rel=1e-4)


def test_loss_scaling_changes_nothing(cli, corpus, tmp_path, monkeypatch):
    """On a CPU, asking for float16 only turns the loss scale on."""
    cli(*training(corpus, tmp_path / "plain", 4))
    monkeypatch.setattr(loop, "half_precision", lambda *_: "float16")
    monkeypatch.setattr(paddle.amp, "auto_cast", lambda **_: paddle.enable_grad())
    cli(*training(corpus, tmp_path / "scaled", 4))
    assert RunFolder(tmp_path / "scaled").latest().state["loss_scale"] == 2**14
    assert_same_weights(tmp_path / "scaled", tmp_path / "plain", atol=1e-7)


def test_a_full_disk_leaves_the_last_checkpoint(cli, corpus, tmp_path, monkeypatch):
    cli(*training(corpus, tmp_path, 2, training__keep_checkpoints=1))
    write = Path.write_bytes

    def write_half(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        result = cli(*training(corpus, tmp_path, 4, training__keep_checkpoints=1))
    assert result.status == 1
    assert "step-4.safetensors: No space left" in result.err
    assert names(tmp_path) == ["best", "step-2"]
    assert "resuming from step 2" in cli(*training(corpus, tmp_path, 4)).err


def test_the_spectral_loss_and_its_gradient():
    loss, real = SpectralLoss(RATE), paddle.to_tensor(sound(0.2)[None])
    assert loss(-real, real).item() < 1e-4
    noise, direction = np.random.default_rng(0).normal(0, 0.1, (2, *real.shape)).astype("float32")
    ours = paddle.to_tensor(noise, stop_gradient=False)
    loss(ours, real).backward()
    direction = direction * 0.001 + ours.grad.numpy() * 0.01
    above, below = (loss(paddle.to_tensor(noise + s * direction), real).item() for s in (1, -1))
    assert (above - below) / 2 == pytest.approx((ours.grad.numpy() * direction).sum(), rel=0.05)
