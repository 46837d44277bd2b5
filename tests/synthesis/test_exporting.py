import dataclasses
import json

import numpy as np
import onnx
import pytest

import parakeet
from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.checkpoints.symbols import piper_text
from parakeet.engine import onnx_files
from parakeet.synthesis import exporting
from tests.support import REFERENCE, needs_compiler, random_mel
from tests.voices import tiny_voice

pytestmark = needs_compiler


@pytest.fixture
def exported(cli, tmp_path):
    def export(source):
        result = cli("export", source, "-o", path := tmp_path / "model.onnx")
        assert result.status == 0, result.err
        onnx.checker.check_model(path)
        metadata = {item.key: item.value for item in onnx.load(path).metadata_props}
        return onnx_files.session(path.read_bytes()), metadata

    return export


def normal(*shape):
    return np.random.default_rng(1).standard_normal(shape, np.float32)


def sentence(ids, *scales):
    inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)])}
    return inputs | {"scales": np.array(scales, np.float32)}


@pytest.mark.parametrize(("source", "rows"), [(REFERENCE / "waveflow", 1), ("wavegrad-mini", 6)])
def test_a_vocoder_at_any_length(exported, source, rows):
    (run, metadata), vocoder = exported(source), parakeet.load(source, engine="paddle")
    assert json.loads(metadata["recipe"]) == vocoder.recipe.model_dump(mode="json")
    for frames in (1, 33):
        mel, noise = random_mel(frames), normal(rows, frames * 256)
        (audio,) = run({"mel": mel[None], "noise": noise})
        np.testing.assert_allclose(audio[0], vocoder.vocode(mel, noise=noise.squeeze()), atol=1e-4)


@pytest.mark.parametrize("name", ["glow-tts", "align-tts"])
def test_a_mel_voice_at_another_speed(exported, name):
    run, metadata = exported(REFERENCE / name)
    voice = parakeet.load(REFERENCE / name, engine="paddle")
    assert json.loads(metadata["symbols"]).keys() == voice.config.text.symbols.keys()
    ids, usual = voice.encode("Hello there."), voice.config.synthesis.length_scale
    expected = voice.infer(ids, noise_scale=0)
    mel, durations = run(sentence(ids, 0, usual, 0))
    np.testing.assert_array_equal(durations, expected.durations)
    np.testing.assert_allclose(mel[0], expected.mel, atol=1e-4)
    assert run(sentence(ids, 0, 3 * usual, 0))[0].shape[2] > mel.shape[2]


def test_vits_takes_pipers_inputs_and_has_its_config(cli, exported, tmp_path):
    model = tiny_voice(speakers=["ann", "bo"], speaker_channels=4)
    write_checkpoint(source := tmp_path / "voice.safetensors", Checkpoint(model))
    (run, _), voice = exported(source), parakeet.load(source, engine="paddle")
    settings = json.loads((tmp_path / "model.onnx.json").read_text())
    assert settings["speaker_id_map"] == {"ann": 0, "bo": 1}
    text, language = piper_text(settings, "the config")
    assert (text.symbols, text.end_id, language) == (model.config.text.symbols, 2, "en-us")

    ids, ann = voice.encode("Hello there, lazy fox."), {"sid": np.array([0])}
    audio, durations = run(sentence(ids, 0, 1, 0) | ann)
    expected = voice.infer(ids, "ann", noise_scale=0, duration_noise_scale=0)
    np.testing.assert_allclose(audio[0, 0, 0], expected.audio, atol=1e-4)
    noisy, steady = run(sentence(ids, 1, 1, 0) | ann)
    assert (np.array_equal(steady, durations), np.allclose(noisy, audio)) == (True, False)
    assert not np.array_equal(run(sentence(ids, 0, 1, 1) | ann)[1], durations)
    again = cli("say", "Hi", "-o", tmp_path / "a.wav", "--model", tmp_path / "model.onnx")
    assert "name its checkpoint" in again.err


def test_a_wrong_export_is_not_written(cli, tmp_path, monkeypatch):
    def louder(aligner):
        layout = exporting._aligner(aligner)
        return dataclasses.replace(
            layout, case=lambda n: (layout.case(n)[0], 2 * layout.case(n)[1])
        )

    assert cli("export", "aligner-en", "-o", tmp_path / "a.onnx").status == 0
    monkeypatch.setitem(exporting.LAYOUTS, "aligner", louder)
    assert "disagrees with Paddle" in cli("export", "aligner-en", "-o", tmp_path / "b.onnx").err
    assert [path.name for path in tmp_path.iterdir()] == ["a.onnx"]


def test_refusals(cli, voice_file, tmp_path):
    (tmp_path / "a.onnx.json").write_text("mine")
    assert "exists already" in cli("export", voice_file, "-o", tmp_path / "a.onnx").err
    assert "must end in .onnx" in cli("export", voice_file, "-o", tmp_path / "a.wav").err
    assert "has no network" in cli("export", "griffin-lim", "-o", tmp_path / "b.onnx").err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
