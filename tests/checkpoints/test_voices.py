import json
import shutil

import huggingface_hub
import numpy as np
import pytest

import parakeet
from parakeet import ParakeetError
from parakeet.checkpoints import coqui, torch_files
from parakeet.checkpoints.sources import open_model
from tests.support import REFERENCE, needs_compiler
from tests.voices import piper_names, write_piper_onnx

STEADY = {"noise_scale": 0, "duration_noise_scale": 0}


def assert_matches(voice, name):
    case = np.load(REFERENCE / name / "case.npz")
    speaker = int(case["speaker"]) if "speaker" in case else None
    result = voice.infer(case["ids"], speaker, **STEADY)
    np.testing.assert_array_equal(result.durations, case["durations"])
    np.testing.assert_allclose(result.audio, case["audio"], atol=1e-4)


@pytest.mark.parametrize("engine", ["paddle", pytest.param("auto", marks=needs_compiler)])
@pytest.mark.parametrize("name", ["vits", "vits-speakers"])
def test_coqui_voices_match_coqui(name, engine):
    voice = parakeet.load(REFERENCE / name, "cpu", engine, "fp32")
    case = np.load(REFERENCE / name / "case.npz")
    assert ("compiled" in voice.engine) == (engine == "auto")
    assert voice.encode(str(case["text"])) == case["ids"].tolist()
    assert_matches(voice, name)


def test_a_converted_voice_keeps_its_symbols_speakers_and_training_parts(cli, tmp_path):
    assert cli("convert", REFERENCE / "vits-speakers", "-o", tmp_path / "v.safetensors").status == 0
    model = open_model(tmp_path / "v.safetensors")
    assert model.config == open_model(REFERENCE / "vits-speakers").config
    assert model.config.model.speakers == ("ada", "ben", "cleo", "dev", "eli")
    assert model.scaffold_parts == {"posterior"}


def test_a_piper_export(tmp_path):
    write_piper_onnx(tmp_path / "voice.onnx")
    voice = parakeet.load(tmp_path, engine="paddle")
    assert voice.config.synthesis.duration_noise_scale == 0.25
    assert_matches(voice, "vits")


def test_a_piper_training_checkpoint(tmp_path, monkeypatch):
    tensors, settings = piper_names()
    given = {"upsample_rates": (8, 8, 2, 2), "resblock_dilation_sizes": str(((1, 3, 5),) * 3)}
    state = {f"model_g.{name}": tensor for name, tensor in tensors.items()}
    saved = {"state_dict": state, "hyper_parameters": given}
    monkeypatch.setattr(torch_files, "read_torch", lambda _: saved)
    (tmp_path / "epoch=3-step=40.ckpt").touch()
    with pytest.raises(ParakeetError, match=r"config\.json"):
        open_model(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(settings))
    assert open_model(tmp_path).scaffold_parts == {"posterior", "durations"}
    assert_matches(parakeet.load(tmp_path, engine="paddle"), "vits")


def test_bad_piper_files(tmp_path):
    path = write_piper_onnx(tmp_path / "voice.onnx")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ParakeetError, match=r"voice\.onnx is cut off"):
        open_model(path)
    path.write_bytes(b"")
    with pytest.raises(ParakeetError, match="cut off"):
        open_model(path)


def test_a_piper_voice_downloads_once_by_name(tmp_path, monkeypatch):
    asked = []

    def download(repository, name, local_dir):
        asked.append(name)
        if "thorsten" not in name:
            raise OSError("404")
        write_piper_onnx(local_dir / name.removesuffix(".json"))

    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    for _ in range(2):
        assert open_model("de_DE-thorsten-x_low").kind == "vits"
    path = "de/de_DE/thorsten/x_low/de_DE-thorsten-x_low.onnx"
    assert asked == [f"{path}.json", path]
    with pytest.raises(ParakeetError, match=r"huggingface\.co.*404(.|\n)*nobody"):
        open_model("de_DE-nobody-low")


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(REFERENCE / "vits-speakers", tmp_path / "release")


def test_a_coqui_voice_of_d_vectors(release, monkeypatch):
    saved = torch_files.read_torch(release / "model_file.pth")
    table = saved["model"].pop("emb_g.weight")
    monkeypatch.setattr(coqui, "read_torch", lambda _: saved)
    clips = {f"{i}.wav": {"name": "ann", "embedding": (table[0] * i).tolist()} for i in (1, 2)}
    (release / "speakers.json").write_text(json.dumps(clips))
    voice = parakeet.load(release, engine="paddle")
    assert voice.speakers == ("ann",)
    by_name, by_vector, other = (voice.say("hi", s).audio for s in ("ann", 7 * table[0], table[1]))
    np.testing.assert_allclose(by_vector, by_name, atol=1e-5)
    assert len(other) != len(by_name) or not np.allclose(other, by_name, atol=1e-5)


def test_other_coqui_models_are_refused_by_name(release):
    (release / "config.json").write_text('{"model": "Tacotron2", // a "comment"\n "x": "a//b"}')
    with pytest.raises(ParakeetError, match="Coqui's 'Tacotron2' model"):
        open_model(release)
