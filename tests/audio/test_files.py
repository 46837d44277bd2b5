import numpy as np
import pytest
import soundfile

from parakeet import ParakeetError
from parakeet.audio.files import (
    AUDIO_SUFFIXES,
    find_files,
    inspect_audio,
    read_array,
    read_audio,
    write_audio,
)
from tests.support import RATE, decibels_below, sound, write_sound


@pytest.mark.parametrize(
    ("name", "subtype", "decibels"),
    [
        ("a.wav", "PCM_U8", 20),
        ("a.wav", "PCM_24", 100),
        ("a.wav", "PCM_32", 100),
        ("é b.c.WAV", "FLOAT", 100),
        ("a.flac", None, 60),
        ("a.mp3", None, 10),
        ("a.ogg", None, 10),
    ],
)
def test_stereo_in_any_format(tmp_path, name, subtype, decibels):
    audio = sound()
    soundfile.write(tmp_path / name, np.stack([audio * 1.2, audio * 0.8], 1), RATE, subtype)
    recording = read_audio(tmp_path / name)
    assert recording.sample_rate == inspect_audio(tmp_path / name).sample_rate == RATE
    assert decibels_below(audio, recording.audio) > decibels


@pytest.mark.parametrize("read", [read_audio, inspect_audio])
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg", ".aiff"])
def test_cut_off_audio(tmp_path, read, suffix):
    path = write_sound(tmp_path / f"a{suffix}", 5)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ParakeetError, match=rf"a\{suffix} is cut off"):
        read(path)


def test_a_wav_from_a_pipe_declares_no_length(tmp_path):
    data = bytearray(write_sound(tmp_path / "a.wav").read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    assert len(read_audio(tmp_path / "a.wav").audio) == len(sound())


@pytest.mark.parametrize("read", [read_audio, inspect_audio])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("not a sound, only words"), "is not audio"),
        (lambda path: soundfile.write(path, [], RATE), "no samples"),
        (lambda path: soundfile.write(path, [0, np.nan, 0], RATE, "FLOAT"), "NaN"),
        (lambda path: soundfile.write(path, [0.0], 1), "sample rate of 1 Hz"),
    ],
)
def test_bad_audio(tmp_path, read, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(ParakeetError, match=rf"bad\.wav.*{cause}"):
        read(tmp_path / "bad.wav")


def test_loud_output_does_not_wrap(tmp_path):
    write_audio(tmp_path / "a.wav", [np.float32([1.5, -3]), np.float32([1, 0.5])], RATE)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav").audio, [1, -1, 1, 0.5], atol=1e-4)


def test_finding_skips_hidden_files_other_kinds_and_link_loops(tmp_path):
    for name in ("a.WAV", "x/b.flac", "._a.wav", ".git/c.wav", "__MACOSX/a.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "x/loop").symlink_to(tmp_path)
    assert find_files(tmp_path, AUDIO_SUFFIXES) == [tmp_path / "a.WAV", tmp_path / "x/b.flac"]


def test_bad_arrays(tmp_path):
    np.save(tmp_path / "object.npy", {"mel": 1})
    with pytest.raises(ParakeetError, match="pickled"):
        read_array(tmp_path / "object.npy")
    np.save(tmp_path / "cut.npy", np.zeros((80, 100)))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:900])
    with pytest.raises(ParakeetError, match="cut off"):
        read_array(tmp_path / "cut.npy")
