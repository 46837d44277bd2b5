import json

import pytest

from parakeet import ParakeetError
from parakeet.synthesis.timestamps import Word, check_path, write_timestamps

WORDS = [Word("Café,", 0.0116, 0.5), Word("$3.50", 59.9996, 3723.25)]


def written(path, words=WORDS):
    write_timestamps(path, words)
    assert list(path.parent.iterdir()) == [path]
    return path.read_bytes().decode()


def test_json(tmp_path):
    assert json.loads(written(tmp_path / "a.json")) == [
        {"text": "Café,", "start": 0.012, "end": 0.5},
        {"text": "$3.50", "start": 60.0, "end": 3723.25},
    ]


def test_srt(tmp_path):
    assert written(tmp_path / "a.SRT") == (
        "1\n00:00:00,012 --> 00:00:00,500\nCafé,\n\n2\n00:01:00,000 --> 01:02:03,250\n$3.50\n\n"
    )


def test_vtt(tmp_path):
    assert written(tmp_path / "new" / "a.vtt") == (
        "WEBVTT\n\n00:00:00.012 --> 00:00:00.500\nCafé,\n\n00:01:00.000 --> 01:02:03.250\n$3.50\n\n"
    )


def test_text_stays_text(tmp_path):
    words = [Word("<i>a&b\n\n--> {\\an8}", 0, 1)]
    vtt = written(tmp_path / "vtt" / "a.vtt", words).splitlines()
    assert vtt[3:] == ["&lt;i&gt;a&amp;b --&gt; {\\an8}", ""]
    *_, srt, _ = written(tmp_path / "srt" / "a.srt", words).splitlines()
    assert srt.replace("\u2060", "") == "<i>a&b --> {\\an8}"
    assert not any(markup in srt for markup in ("<i>", "-->", "{\\"))


def test_other_extensions_are_refused(tmp_path):
    for call in (check_path, lambda path: write_timestamps(path, WORDS)):
        with pytest.raises(ParakeetError, match=r"a\.txt.*\.json, \.srt, \.vtt"):
            call(tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())
