"""What users bring, through every example's scripts."""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.checkpoints.sources import open_model
from parakeet.engine.devices import gpu_count
from tests.support import RATE, REFERENCE, ROOT, SPEECH, Result, sound, write_corpus, write_sound

VOCODERS = {"waveflow": "waveflow", "wavegrad": "wavegrad-b"}
VOICES = {"vits": "vits", "glow_tts": "glow-tts", "align_tts": "align-tts"}
EXAMPLES = [*VOCODERS, *VOICES, "aligner"]


@pytest.fixture
def script(cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(example, name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(ROOT / "examples" / example / name), run_name="__main__")
        return Result(stop.value.code, *capsys.readouterr())

    return run


def synthesizer(script, example):
    """With its model named as the original's are: `step-9`, without an extension."""
    model = open_model(REFERENCE / (VOCODERS | VOICES)[example])
    write_checkpoint(Path("step-9.safetensors"), Checkpoint(model))
    flags = ["--output", "out", "--checkpoint_path", "step-9", "--engine", "paddle"]
    flags += {"wavegrad": ["--steps", 2], "waveflow": []}.get(example, ["--max-frames", 12])
    return lambda source, *more: script(
        example, "synthesize.py", f"--input={source}", *flags, *more
    )


@pytest.mark.parametrize("example", VOCODERS)
def test_audio_and_mels(script, tmp_path, example):
    synthesize, audio = synthesizer(script, example), (sound(0.05) * 2**15).round() / 2**15
    (folder := tmp_path / "-in").mkdir()
    soundfile.write(folder / "clean.wav", audio, RATE, "FLOAT")
    soundfile.write(folder / "Café v1.2.FLAC", np.stack([audio, audio], 1), RATE, "PCM_24")
    soundfile.write(folder / "silent.ogg", np.zeros(500), 8000)
    mel = open_model("step-9").config.data.mel(audio).astype(np.float16)
    good = {"mel": mel.astype(np.float32), "turned": mel.T, "batch": mel[None].astype(np.float64)}
    bad = {"nan": mel * np.nan, "bands": mel[:40], "decibels": mel * 0 - 80, "none": mel[:, :0]}
    for name, values in (good | bad).items():
        np.save(folder / f"{name}.npy", values)
    (folder / "cut.wav").write_bytes((folder / "clean.wav").read_bytes()[:900])
    (folder / ".DS_Store").touch()

    result = synthesize("-in")
    assert (result.status, "5 of 11 files failed" in result.err) == (1, True)
    assert all(f"{name}.npy" in result.err for name in bad)
    assert "cut.wav is cut off" in result.err
    made = {path.stem: soundfile.read(path)[0] for path in (tmp_path / "out").iterdir()}
    assert not made["silent"].any()
    for name, clean in (("Café v1.2", "clean"), ("turned", "mel"), ("batch", "mel")):
        np.testing.assert_array_equal(made[name], made[clean])
    write_sound(folder / "clean.flac")
    assert "would both become" in synthesize("-in").err


@pytest.mark.parametrize("example", VOICES)
def test_text_files(script, tmp_path, example):
    synthesize = synthesizer(script, example)
    texts = {
        "plain": '-"It\'s three," said Doctor Lee at the caf\u00e9.',
        "-typed": "\ufeff-\u201cIt\u2019s 3,\u201d\tsaid Dr. Lee\r\nat the cafe\u0301.\r\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
        assert synthesize(f"{name}.txt").status == 0
    np.testing.assert_array_equal(*(soundfile.read(f"out/{name}.wav")[0] for name in texts))
    bad = {"save it as UTF-8": "café".encode("utf-16"), "empty": b" \n", "nothing to say": b"?!"}
    for cause, content in bad.items():
        (tmp_path / "bad.txt").write_bytes(content)
        assert ((result := synthesize("bad.txt")).status, cause in result.err) == (1, True)
    assert not (tmp_path / "out/bad.wav").exists()


@pytest.mark.parametrize("example", VOCODERS | VOICES)
def test_a_cut_off_checkpoint_and_a_missing_gpu(script, tmp_path, example):
    synthesize = synthesizer(script, example)
    (tmp_path / "a.txt").write_text("Hello.")
    source = "a.txt" if example in VOICES else write_sound(tmp_path / "a.flac")
    if not gpu_count():
        assert "paddlepaddle-gpu" in synthesize(source, "--device", "gpu").err
    (file := tmp_path / "step-9.safetensors").write_bytes(file.read_bytes()[:-9])
    assert "step-9.safetensors is cut off" in synthesize(source).err


@pytest.mark.parametrize("example", EXAMPLES)
def test_training_lists_what_is_wrong_and_leaves_nothing(script, tmp_path, example):
    def train(*more):
        result = script(
            example, "train.py", "--data", "corpus", "--output", "run", "--threads", 1, *more
        )
        assert (result.status, (tmp_path / "run").exists()) == (1, False)
        return result.err

    metadata = write_corpus(tmp_path / "corpus", 3) / "metadata.csv"
    (tmp_path / "corpus/wavs/clip2.wav").write_bytes(b"")
    metadata.write_bytes(
        '\ufeffclip0|"Ah.\r\n\r\ngone|I see.\r\nclip0.wav|Go on.\r\nclip2|Oh no.\r\n'.encode()
    )
    said = train()
    assert all(
        words in said for words in ("line 3: no audio", "line 4: clip0.wav is repeated", "line 5")
    )
    metadata.write_bytes("clip0|café\n".encode("cp1252"))
    assert "save it as UTF-8" in train()
    (tmp_path / "mine.yaml").write_text("training:\n  lr: 2e-4\n  max_iterations: 5\n")
    said = train("--config", "mine.yaml")
    assert ("is training.max_iteration\n" in said, "training.lr" in said) == (True, False)
    assert "half" in train("--opts", "data.fmax", 20000)


def test_aligning_an_untidy_corpus(script, tmp_path):
    name, text = (SPEECH.parent / "metadata.csv").read_text().splitlines()[0].split("|")
    for folder, file, line in (
        ("clean", "a.flac", f"a|{text}\n"),
        ("untidy", "wavs/a.FLAC", f"\ufeffpath\ttext\r\n\r\nwavs\\a.FLAC\t {text.upper()} \t\r\n"),
    ):
        (tmp_path / folder / "wavs").mkdir(parents=True)
        shutil.copy(SPEECH / f"{name}.flac", tmp_path / folder / file)
        (tmp_path / folder / "metadata.csv").write_bytes(line.encode())
        assert (
            script("aligner", "align.py", "--input", folder, "--output", f"{folder}-out").status
            == 0
        )
    clean, untidy = ((tmp_path / f"{x}-out/a.TextGrid").read_text() for x in ("clean", "untidy"))
    assert clean == untidy
