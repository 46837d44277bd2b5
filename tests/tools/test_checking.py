import shutil

import numpy as np
import pytest
import soundfile

from parakeet.audio.signal import resample
from tests.support import RATE, SPEECH


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SPEECH.parent, tmp_path / "corpus")


def test_a_sound_corpus_has_no_problems(cli):
    result = cli("check", SPEECH.parent)
    assert (result.status, result.out) == (0, "")
    assert "checked 13 clips" in result.err


def test_every_kind_of_problem_is_listed_in_one_pass_with_its_line(cli, folder):
    def change(number, how, rate=RATE):
        path = folder / f"wavs/sample-{number:02}.flac"
        soundfile.write(path, how(soundfile.read(path, dtype="float32")[0]), rate)

    lines = (folder / "metadata.csv").read_text().splitlines()
    (folder / "wavs/sample-01.flac").unlink()
    (folder / "wavs/sample-02.flac").write_text("not audio")
    change(3, lambda x: resample(x, RATE, 44100), 44100)
    change(4, lambda x: 0.5 * (8 * x).clip(-1, 1))
    change(5, lambda x: 0 * x)
    change(6, lambda x: np.pad(x, (0, 3 * RATE)))
    change(7, lambda x: np.tile(x, 7))
    change(8, lambda x: x[:2000])
    change(9, lambda x: x / 500)
    lines[9] = f"sample-10|{lines[0].split('|')[1]}"
    lines[10] += " \ue000"
    damaged = bytearray((folder / "wavs/sample-12.flac").read_bytes())
    damaged[20000:21000] = bytes(1000)
    (folder / "wavs/sample-12.flac").write_bytes(damaged)
    (folder / "metadata.csv").write_text("\n".join([*lines, lines[12]]), "utf-8")
    (folder / "memo.m4a").write_bytes(b"\0\0\0 ftypM4A ")

    result = cli("check", folder)
    assert result.status == 1
    expected = {
        "line 1:": "no audio file",
        "line 2:": "is not audio",
        "line 3 ": "44100 Hz, and most at 22050",
        "line 4 ": "is clipped",
        "line 5 ": "is silent",
        "line 6 ": "s of silence",
        "line 7 ": "a voice learns from up to 20",
        "line 8 ": "tokens but only",
        "line 9 ": "very quiet",
        "line 10 ": "seems not to fit",
        "line 11 ": "no phonemes for '\\ue000'",
        "line 12 ": "damaged",
        "line 14:": "repeated from line 13",
        "memo.m4a": "convert it",
    }
    for place, words in expected.items():
        assert any(place in line and words in line for line in result.out.splitlines()), place
    assert "line 13 " not in result.out


def test_audio_alone_is_checked_for_a_vocoder(cli, folder):
    (folder / "metadata.csv").unlink()
    result = cli("check", folder)
    assert result.status == 0
    assert "only a vocoder" in result.err


def test_a_voices_missing_symbols_and_another_languages_pace(cli, folder, voice_file):
    assert "which the voice has never learnt" in cli("check", folder, "--model", voice_file).out
    (folder / "metadata.csv").write_text("sample-01|Ja.")
    assert "phones a second" in cli("check", folder, "--language", "de").out


def test_a_phones_recordings_are_named_not_passed_over(cli, tmp_path):
    (tmp_path / "Memo 1.m4a").write_bytes(b"\0\0\0 ftypM4A ")
    assert "convert files such as Memo 1.m4a" in cli("check", tmp_path).err
