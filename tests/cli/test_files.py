import numpy as np
import pytest
import soundfile

import parakeet
from parakeet.audio.files import read_audio
from parakeet.synthesis import files
from tests.support import needs_compiler, random_mel, write_sound


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def vocode(cli):
    return lambda *arguments: cli("vocode", *arguments, "--model", "griffin-lim", "--steps", 1)


def test_mel_then_vocode_equals_python(cli, checkpoint, tmp_path):
    audio = read_audio(write_sound(tmp_path / "in/take 1.v2.wav")).audio
    assert cli("mel", "in", "-o", "mels", "--model", checkpoint).out == "mels/take 1.v2.npy\n"
    result = cli("vocode", "mels", "-o", "out", "--model", checkpoint, "--seed", 3, "--sigma", 0.1)
    assert result.out == "out/take 1.v2.wav\n"
    vocoder = parakeet.load(checkpoint)
    expected = vocoder.vocode(vocoder.mel(audio, 22050), seed=3, sigma=0.1).clip(-1, 1)
    np.testing.assert_allclose(soundfile.read("out/take 1.v2.wav")[0], expected, atol=1e-4)


@needs_compiler
def test_short_files_side_by_side_sound_as_each_does_alone(cli, checkpoint, tmp_path, monkeypatch):
    lanes, run = [], files.run
    monkeypatch.setattr(files, "run", lambda *given: lanes.append(given[2]) or run(*given))
    for index in range(6):
        write_sound(tmp_path / f"in/{index}.wav", 0.3 + 0.03 * index)
    (tmp_path / "in/bad.wav").touch()
    flags = ("--model", checkpoint, "--threads", 2, "--precision", "fp32")
    result = cli("vocode", "in", "-o", "out", *flags)
    assert (result.status, result.out) == (1, "".join(f"out/{i}.wav\n" for i in range(6)))
    for index in (0, 5):
        cli("vocode", f"in/{index}.wav", "-o", "alone.wav", *flags)
        together, alone = (soundfile.read(x)[0] for x in (f"out/{index}.wav", "alone.wav"))
        np.testing.assert_allclose(together, alone, atol=1e-4)
    assert lanes == [2, 1, 1]


def test_a_bad_file_does_not_stop_the_rest(vocode, tmp_path):
    for name in "bc":
        write_sound(tmp_path / f"in/{name}.wav", rate=16000)
    (tmp_path / "in/a.wav").touch()
    np.save("in/d.npy", np.zeros((40, 9)))
    result = vocode("in", "missing.wav", "-o", "out")
    assert (result.status, result.out) == (1, "out/b.wav\nout/c.wav\n")
    for part in ("a.wav is empty", "d.npy has shape", "missing.wav: No such", "3 of 5 files"):
        assert part in result.err
    assert result.err.count("resampling") == 1


def test_one_input_may_name_its_output(vocode):
    np.save("a.npy", random_mel(1))
    assert vocode("a.npy", "-o", "deep/b.flac").status == 0
    assert soundfile.info("deep/b.flac").frames == 256


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        (["in/a.wav", "in/a.flac"], ["in", "-o", "out"], "would both become"),
        (["x/a.wav", "y/A.wav"], ["x", "y", "-o", "out"], "would both become"),
        (["a.wav"], ["a.wav", "-o", "./a.wav"], "is an input"),
        (["in/a.wav"], ["in", "-o", "in"], "is an input"),
        (["a.flac", "takes/a.wav"], ["a.flac", "-o", "takes"], "not Parakeet's output"),
        (["a.wav", "b.wav"], ["a.wav", "b.wav", "-o", "c.wav"], "must be a folder"),
        (["a.wav"], ["a.wav", "-o", "b.mp3"], "end in .wav or .flac"),
    ],
)
def test_nothing_is_overwritten(vocode, tmp_path, files, arguments, cause):
    before = {path: path.read_bytes() for path in (write_sound(tmp_path / f) for f in files)}
    result = vocode(*arguments)
    assert result.status == 1
    assert cause in result.err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_running_again_replaces_our_outputs_and_does_not_read_them(vocode, tmp_path):
    write_sound(tmp_path / "a.wav")
    assert vocode(".", "-o", "out").status == 0
    again = vocode(".", "-o", "out")
    assert (again.status, again.out) == (0, "out/a.wav\n")
    assert "replacing 1" in again.err
