import sys

import numpy as np
import paddle
import pytest
import soundfile

import parakeet
from parakeet.checkpoints.sources import open_model
from parakeet.models import VITSConfig
from parakeet.training.settings import resolve_config
from parakeet.training.tasks import new_task, vits
from parakeet.training.tasks.vits_imitation import pitch_ratio
from tests.support import COMMAND, REFERENCE, ROOT, needs_gpu, run, train_arguments, write_sound
from tests.training.support import assert_same_weights, logged
from tests.voices import NETWORK, SCAFFOLD, tiny_voice

EXAMPLE = ROOT / "examples/vits"


@pytest.fixture
def folder(tmp_path):
    texts = ["Hello there.", "A lazy dog.", "The fox.", "Over there!"]
    for index in range(4):
        write_sound(tmp_path / f"corpus/wavs/{index}.wav", 0.5 + 0.1 * index)
    lines = "".join(f"{index}|{text}\n" for index, text in enumerate(texts))
    (tmp_path / "corpus/metadata.csv").write_text(lines)
    return tmp_path / "corpus"


def training(folder, output, steps, init=None, **settings):
    opts = {} if init else {f"model.{key}": value for key, value in NETWORK.items()}
    opts |= {f"scaffold.{k}": v for k, v in SCAFFOLD.items() if not (init and "posterior" in k)}
    opts |= {"data.batch_size": 2, "data.clip_frames": 8, "training.log_interval": 1}
    opts |= {"training.max_iteration": steps, "training.lr": 1e-3}
    opts |= {key.replace("__", "."): value for key, value in settings.items()}
    return train_arguments("vits", folder, output, opts, init)


STAGES = {
    "training__imitation_steps": 2,
    "training__frozen_steps": 2,
    "training__decoder_steps": 1,
    "training__flow_steps": 1,
}


@pytest.mark.parametrize("stochastic", [True, False])
def test_a_new_voice_learns_and_speaks(cli, folder, tmp_path, stochastic):
    result = cli(*training(folder, tmp_path, 30, model__stochastic_durations=stochastic))
    assert result.status == 0, result.err
    for tag in ("kl", "mel", "duration", "discriminator"):
        values = [record.value for record in logged(tmp_path, f"train/{tag}")]
        assert np.mean(values[-8:]) < np.mean(values[:8]), tag
    assert len(logged(tmp_path, "valid 1/generated", "audio")) == 1
    assert parakeet.load(tmp_path / "checkpoints", engine="paddle").say("Hello fox.").audio.any()


@pytest.mark.parametrize("ratio", [1.0, 1.5])
def test_fine_tuning_thaws_the_voice_part_by_part_and_resumes_at_any_stage(
    cli, folder, voice_file, tmp_path, monkeypatch, ratio
):
    monkeypatch.setattr(vits, "pitch_ratio", lambda *_: ratio)  # random weights have no pitch
    voice, parts, whole = open_model(voice_file), tmp_path / "parts", tmp_path / "whole"
    for steps in range(1, 8):
        result = cli(*training(folder, parts, steps, voice_file, **STAGES))
        assert result.status == 0, result.err
        weights = open_model(parts).weights
        moved = {name for name, x in voice.weights.items() if (weights[name] != x).any()}
        if steps <= 4:
            assert {name.split(".")[0] for name in moved} == (set() if ratio == 1 else {"decoder"})
        else:
            rest = {5: [], 6: ["flow"], 7: ["flow", "text_encoder", "duration_predictor"]}[steps]
            assert {name.split(".")[0] for name in moved} == {"decoder", *rest}
        assert ("past training.max_iteration" in result.err) == (steps <= 4)
        assert bool(open_model(parts).scaffold_parts) == (steps >= 4)
    assert [record.id for record in logged(parts, "train/imitation")] == [1, 2]
    assert [record.id for record in logged(parts, "train/adversarial")] == [5, 6, 7]
    cli(*training(folder, whole, 7, voice_file, **STAGES))
    assert_same_weights(parts, whole)
    flow_step = np.abs(weights["flow.0.pre.weight"] - voice.weights["flow.0.pre.weight"]).max()
    assert flow_step < 3 * 0.1 * logged(parts, "train/learning_rate")[-1].value


@pytest.mark.parametrize(("hz", "ratio"), [(180, 1.5), (125, 1), (70, 70 / 120), (400, 2), (0, 1)])
def test_how_far_the_pitch_moves(hz, ratio):
    voice, corpus = (np.sin(2 * np.pi * x * np.arange(8000) / 16000) for x in (120, hz))
    assert pitch_ratio([voice], [corpus], 16000) == pytest.approx(ratio, rel=0.01)


def test_each_side_of_the_contest_moves_only_its_own_weights():
    model = tiny_voice(scaffold=True)
    for terms, prefix in ((["discriminator"], True), (["adversarial", "feature"], False)):
        network = model.network()
        task = new_task("vits", model.config, network)
        losses = task.losses({k: paddle.to_tensor(x) for k, x in task.probe().items()}, 1)
        sum(losses[term] for term in terms).backward()
        moved = [name for name, p in network.named_parameters() if p.grad is not None]
        assert {name.startswith("scaffold.discriminator") for name in moved} == {prefix}


def test_new_speakers_and_symbols_get_rows_and_leave_the_voice_as_it_was(
    cli, folder, voice_file, tmp_path
):
    (folder / "metadata.csv").write_text("0|ann|Hi.\n1|bob|Yes, you.\n2|ann|Oh.\n3|bob|Vision.")
    settings = STAGES | {"data__columns": "[id, speaker, text]"}
    result = cli(*training(folder, tmp_path / "run", 3, voice_file, **settings))
    assert "new symbols" in result.err
    old, new = (parakeet.load(x, engine="paddle") for x in (voice_file, tmp_path / "run"))
    assert new.speakers == ("ann", "bob")
    np.testing.assert_allclose(new.say("Hello", "bob").audio, old.say("Hello").audio, atol=1e-5)
    assert cli(*training(folder, tmp_path / "run", 8, voice_file, **settings)).status == 0
    weights = open_model(tmp_path / "run").weights
    assert weights["decoder.speaker_proj.weight"].any()


def test_a_published_voice_of_several_speakers_gains_one(cli, folder, tmp_path):
    (folder / "metadata.csv").write_text("0|Hi é.\n1|Oh.\n2|No.\n3|Yes.", encoding="utf-8")
    result = cli(*training(folder, tmp_path / "run", 3, REFERENCE / "vits-speakers", **STAGES))
    assert result.status == 0, result.err
    model = open_model(tmp_path / "run")
    assert model.config.model.speakers[model.config.synthesis.speaker :] == ("new",)
    assert not logged(tmp_path / "run", "train/imitation")  # it came with its posterior encoder


def test_d_vectors_come_from_beside_the_audio(cli, folder, tmp_path):
    arguments = training(
        folder, tmp_path / "run", 1, model__d_vectors=True, model__speaker_channels=4
    )
    assert "0.npy" in cli(*arguments).err
    for index in range(4):
        np.save(folder / f"wavs/{index}.npy", np.arange(4.0) + index)
    assert cli(*arguments).status == 0
    flags = ["--model", tmp_path / "run", "--engine", "paddle", "-o", tmp_path / "a.wav"]
    assert "vector of 4" in cli("say", "Hello", *flags).err
    assert cli("say", "Hello", *flags, "--speaker", folder / "wavs/0.npy").status == 0


def test_unfit_clips(cli, folder, tmp_path):
    write_sound(folder / "wavs/3.wav", 21)
    assert "leaving out 1 clips longer" in cli(*training(folder, tmp_path / "a", 1)).err
    (folder / "metadata.csv").write_text("0|Hi.\n1|" + "far too much " * 9 + "\n2|")
    refusal = cli(*training(folder, tmp_path / "b", 1)).err
    assert "line 2: 1 has" in refusal
    assert "line 3" in refusal


def test_a_run_resumes_when_its_init_is_gone(cli, folder, voice_file, tmp_path):
    (init := tmp_path / "init.safetensors").write_bytes(voice_file.read_bytes())
    cli(*training(folder, tmp_path / "run", 1, init))
    init.unlink()
    assert "resuming from step 1" in cli(*training(folder, tmp_path / "run", 2, init)).err


@needs_gpu
def test_fine_tuning_on_a_gpu(folder, voice_file, tmp_path):
    arguments = training(folder, tmp_path / "run", 30, voice_file, **STAGES)
    result = run(*COMMAND, *arguments, "--device", "gpu")
    assert result.status == 0, result.err
    assert np.isfinite(logged(tmp_path / "run", "train/adversarial")[-1].value)


def test_the_example_spares_a_recording(tmp_path):
    before = write_sound(tmp_path / "a.wav").read_bytes()
    flags = ["--input", tmp_path / "a.txt", "--output", tmp_path]
    assert "would be overwritten" in run(sys.executable, EXAMPLE / "synthesize.py", *flags).err
    assert (tmp_path / "a.wav").read_bytes() == before


def test_two_processes(folder, voice_file, tmp_path):
    arguments = training(folder, tmp_path / "run", 6, voice_file, **STAGES)
    result = run(*COMMAND, *arguments, "--nprocs", 2)
    assert result.status == 0, result.err
    assert len(logged(tmp_path / "run", "train/loss")) == 6


def test_the_example(tmp_path):
    assert resolve_config("vits", EXAMPLE / "config.yaml", [], None, None) == VITSConfig()
    trained = run(
        *(sys.executable, EXAMPLE / "train.py", "--data", ROOT / "examples/sample_corpus"),
        *("--output", tmp_path / "run", "--config", EXAMPLE / "config_small.yaml"),
        *("--opts", "training.max_iteration", 2, "data.valid_size", 1),
    )
    assert trained.status == 0, trained.err
    (tmp_path / "story.txt").write_text("A parakeet can learn.")
    made = run(
        *(sys.executable, EXAMPLE / "synthesize.py", "--input", tmp_path / "story.txt"),
        *("--output", tmp_path, "--checkpoint_path", tmp_path / "run", "--engine", "paddle"),
    )
    assert made.status == 0, made.err
    assert soundfile.info(tmp_path / "story.wav").frames > 0
