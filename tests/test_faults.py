"""Nothing is lost or silently wrong when the machine misbehaves."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from parakeet.audio.mel import MelRecipe
from parakeet.data.corpus import read_corpus
from parakeet.data.features import Features
from tests.support import (
    COMMAND,
    SPEECH,
    WATCHED,
    needs_compiler,
    run,
    training,
    write_corpus,
    write_sound,
)
from tests.training.support import assert_same_weights


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    (clip,) = read_corpus(write_corpus(tmp_path_factory.mktemp("one"), 1))
    features = Features(clip, MelRecipe())
    return clip, features.whole(), features._path, features._path.read_bytes()


@given(
    st.one_of(st.integers(0, 140), st.integers(0, 24000)),
    st.integers(1, 255),
    st.sampled_from(["flip", "cut", "zero"]),
)
def test_a_damaged_feature_is_computed_again(cached, place, bits, how):
    clip, expected, path, whole = cached
    damage = {
        "flip": bytes([whole[place] ^ bits]) + whole[place + 1 :],
        "zero": bytes(len(whole) - place),
        "cut": b"",
    }
    path.unlink()
    path.write_bytes(whole[:place] + damage[how])
    found = Features(clip, MelRecipe()).whole()
    np.testing.assert_array_equal(found.mel, expected.mel)
    np.testing.assert_array_equal(found.audio, expected.audio)


def test_a_cache_that_cannot_be_written_changes_no_result(
    cli, corpus, checkpoint, tmp_path, monkeypatch
):
    cli(*training(corpus, tmp_path / "usual", 3))
    (tmp_path / "file").touch()  # nobody can write below a file, not even root
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path / "file/cache"))
    result = cli(*training(corpus, tmp_path / "run", 3))
    assert result.status == 0, result.err
    assert result.err.count("cannot write to the cache") == 1
    assert_same_weights(tmp_path / "run", tmp_path / "usual")
    made = cli("vocode", corpus / "wavs/clip0.wav", "-o", tmp_path / "a.wav", "--model", checkpoint)
    assert made.status == 0, made.err


def test_nothing_is_written_into_a_corpus(cli, tmp_path):
    folder = shutil.copytree(SPEECH.parent, tmp_path / "corpus")

    def state():
        return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}

    before = state()
    assert cli(*training(folder, tmp_path / "run", 1, data__valid_size=1)).status == 0
    assert cli("align", "--data", folder, "-o", tmp_path / "aligned").status == 0
    assert cli("check", folder).status == 0
    assert state() == before


@needs_compiler
def test_two_commands_on_one_cold_cache(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path / "cache"))
    command = [
        *COMMAND,
        "vocode",
        write_sound(tmp_path / "in.wav"),
        "--model",
        checkpoint,
        "--threads",
        "1",
        "-o",
    ]
    both = [subprocess.Popen([*command, tmp_path / f"{name}.wav"]) for name in "ab"]
    assert [process.wait(200) for process in both] == [0, 0]
    assert "compiling" not in run(*command, tmp_path / "c.wav").err
    a, b, c = (soundfile.read(tmp_path / f"{name}.wav")[0].tolist() for name in "abc")
    assert a == b == c


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    code = "from parakeet.cli.main import run; run()"
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-c", code, "models"], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, b"No space" in done.stderr) == (1, True)


def test_a_refused_run_leaves_no_folder(cli, tmp_path):
    assert cli(*training(tmp_path / "mistyped", tmp_path / "run", 1)).status == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "job", ["train", "vocode", "say", "align", pytest.param("export", marks=needs_compiler)]
)
def test_no_command_reaches_beyond_loopback(
    corpus, checkpoint, voice_file, tmp_path, monkeypatch, job
):
    monkeypatch.setenv("PARAKEET_CACHE", str(tmp_path / "cache"))
    (voices := tmp_path / "cache/downloads").mkdir(parents=True)
    shutil.make_archive(voices / "waveflow_ljspeech_ckpt_0.3", "zip", checkpoint.parent)
    arguments = {
        "train": training(corpus, tmp_path / "run", 2),
        "vocode": [
            "vocode",
            corpus / "wavs/clip0.wav",
            "-o",
            tmp_path / "a.wav",
            "--model",
            "waveflow-ljspeech",
        ],
        "say": [
            "say",
            "Hello.",
            "-o",
            tmp_path / "a.wav",
            "--model",
            voice_file,
            "--engine",
            "paddle",
        ],
        "align": ["align", "--data", SPEECH.parent, "-o", tmp_path / "aligned"],
        "export": ["export", checkpoint, "-o", tmp_path / "a.onnx"],
    }
    result = run(sys.executable, "-c", WATCHED, *arguments[job])
    assert result.status == 0, result.err
    assert "attempt:" not in result.err


def test_the_watch_itself_sees_an_attempt():
    """The hook raises before any lookup is made."""
    code = WATCHED.replace(
        "import parakeet.__main__", "sys.audit('socket.getaddrinfo', 'a.invalid')"
    )
    assert "attempt: socket.getaddrinfo a.invalid" in run(sys.executable, "-c", code).err
