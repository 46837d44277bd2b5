# ruff: noqa: RUF001
import csv
import itertools
import math
import shutil

import numpy as np
import parselmouth
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

import parakeet
from parakeet import ParakeetError
from parakeet.audio.files import read_audio
from parakeet.audio.signal import resample
from parakeet.data.corpus import read_corpus
from parakeet.models.aligner import sampler
from parakeet.synthesis.aligner import Alignment
from parakeet.synthesis.alignment_files import durations_line, write_table, write_textgrid
from parakeet.synthesis.timestamps import Word
from parakeet.text.phones import spoken_words
from parakeet.tools import aligning
from tests.support import RATE, SPEECH

CLIPS = read_corpus(SPEECH.parent, transcribed=True)


@pytest.fixture(scope="module")
def aligner():
    return parakeet.load("aligner-en")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SPEECH.parent, tmp_path / "corpus")


def audio_of(clip):
    return read_audio(clip.path).audio


def edges(words, offset=0.0):
    return np.array([(word.start, word.end) for word in words]) + offset


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"))


def test_words_are_spoken_ones_and_phones_are_whole():
    words = spoken_words("Dr. Jones's forty-two toys, in 1984 — [[ wˈaʊ ]]!", "en-us")
    assert [word.text for word in words[:-1]] == [
        *("doctor", "jones's", "forty", "two", "toys", "in", "nineteen", "eighty", "four")
    ]
    assert words[1].phones[:2] == ("dʒ", "oʊ")
    assert words[3].phones == ("t", "uː")
    assert words[-1].phones == ("w", "aʊ")


def test_a_pause_is_found_where_it_was_put_and_nothing_else_moves(aligner):
    audio, text = audio_of(CLIPS[1]), CLIPS[1].text
    before = aligner.align(audio, RATE, text)
    assert before.words[3].end == before.words[4].start
    cut = round(before.words[3].end * RATE)
    after = aligner.align(np.insert(audio, cut, np.zeros(RATE // 2)), RATE, text)
    assert after.words[4].start - after.words[3].end == pytest.approx(0.5, abs=0.1)
    expected = np.vstack([edges(before.words[:4]), edges(before.words[4:], 0.5)])
    assert np.abs(edges(after.words) - expected).mean() < 0.01


def test_rate_loudness_and_channels_hardly_matter(aligner):
    audio, text = audio_of(CLIPS[2]), CLIPS[2].text
    stereo = np.stack([resample(audio, RATE, 48000) * 1e-3] * 2, axis=1)
    found, expected = aligner.align(stereo, 48000, text), aligner.align(audio, RATE, text)
    assert np.abs(edges(found.words) - edges(expected.words)).mean() < 0.003


def test_a_long_recording_aligns_as_its_parts_do(aligner):
    sounds = [np.pad(audio_of(clip), (0, 25 * RATE * (i == 4))) for i, clip in enumerate(CLIPS)]
    whole = aligner.align(np.concatenate(sounds), RATE, " ".join(clip.text for clip in CLIPS))
    starts = np.cumsum([0, *map(len, sounds)]) / RATE
    parts = [
        edges(aligner.align(audio_of(c), RATE, c.text).words, t)
        for c, t in zip(CLIPS, starts, strict=False)
    ]
    assert np.abs(edges(whole.words) - np.vstack(parts)).mean() < 0.01
    assert not whole.doubtful


@given(st.lists(st.integers(1, 30), min_size=1, max_size=40), st.booleans())
def test_windows_find_a_planted_path_or_at_least_a_whole_one(durations, planted):
    owners = np.arange(len(durations)).repeat(durations)
    scores = np.random.default_rng(0).normal(size=(len(durations), len(owners))).astype(np.float32)
    scores[owners, np.arange(len(owners))] += 20 * planted
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampler, "WINDOW", 12)
        patch.setattr(sampler, "SETTLED", 8)
        found = sampler.best_owners(scores, np.arange(len(durations))[None])
    assert set(np.diff(found)) <= {0, 1}
    assert (found[0], found[-1]) == (0, len(durations) - 1)
    assert not planted or (found == owners).all()


@pytest.mark.parametrize(
    ("audio", "text", "words"),
    [
        (np.zeros(RATE), "Hello", "silent"),
        (audio_of(CLIPS[0]), "...", "no words"),
        (audio_of(CLIPS[0])[:4000], CLIPS[0].text, "is this its text"),
    ],
)
def test_refusals(aligner, audio, text, words):
    with pytest.raises(ParakeetError, match=words):
        aligner.align(audio, RATE, text)


def test_the_command_writes_grids_words_and_durations(cli, tmp_path):
    result = cli("align", "--data", SPEECH.parent, "-o", tmp_path)
    assert result.status == 0, result.err
    assert "seem not to fit" not in result.err
    words, lines = table(tmp_path / "words.tsv"), (tmp_path / "durations.txt").read_text("utf-8")
    for clip, line in zip(CLIPS, lines.splitlines(), strict=True):
        name, speaker, pairs = line.split("|")
        assert (name, speaker) == (clip.id, "sample_corpus")
        assert sum(map(int, pairs.split()[1::2])) == math.ceil(
            soundfile.info(clip.path).frames / 256
        )
        grid = parselmouth.read(str(tmp_path / f"{clip.id}.TextGrid"))
        count = call(grid, "Get number of intervals", 1)
        labels = [call(grid, "Get label of interval", 1, i + 1) for i in range(count)]
        assert list(filter(None, labels)) == [row["word"] for row in words if row["id"] == clip.id]
        assert grid.xmax == pytest.approx(clip.seconds, abs=1e-5)
    assert cli("align", "--data", SPEECH.parent, "-o", tmp_path).status == 0


def test_wrong_transcripts_are_listed_and_a_hopeless_one_stops_no_other(cli, folder, tmp_path):
    texts = [clip.text for clip in CLIPS]
    texts[2], texts[7], texts[9] = texts[7], texts[2], "far too long " * 50
    (folder / "metadata.csv").write_text(
        "".join(f"{c.id}|{x}\n" for c, x in zip(CLIPS, texts, strict=True))
    )
    result = cli("align", "--data", folder, "-o", tmp_path / "out")
    assert result.status == 1
    assert "1 of 13 clips could not be aligned" in result.err
    worst = {row["id"] for row in table(tmp_path / "out/scores.tsv")[:2]}
    assert worst == {CLIPS[2].id, CLIPS[7].id}
    assert {clip.id for clip in CLIPS if f"{clip.id} (metadata" in result.err} == worst


def test_someones_own_textgrids_are_not_overwritten(cli, folder):
    (folder / "sample-01.TextGrid").write_text("by hand")
    assert "would be overwritten" in cli("align", "--data", folder, "-o", folder).err
    assert (folder / "sample-01.TextGrid").read_text() == "by hand"


@pytest.mark.parametrize("name", ["sample-01.TextGrid", "words.tsv"])
def test_a_second_run_replaces_its_own_files_but_not_mended_ones(cli, folder, tmp_path, name):
    command, path = ["align", "--data", folder, "-o", tmp_path / "out"], tmp_path / "out" / name
    assert (cli(*command).status, cli(*command, "--hop-length", 300).status) == (0, 0)
    path.write_bytes(mended := path.read_bytes().replace(b"parakeet", b"parrot"))
    result = cli(*command)
    assert (result.status, str(path) in result.err, path.read_bytes()) == (1, True, mended)
    path.unlink()
    assert cli(*command).status == 0


def test_adapting_fits_the_speaker_better(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(aligning, "ADAPTS_FROM", 10)
    monkeypatch.setitem(aligning.ADAPTING, "max_iteration", 12)
    for name, flags in (("plain", ["--no-adapt"]), ("adapted", [])):
        assert cli("align", "--data", SPEECH.parent, "-o", tmp_path / name, *flags).status == 0
    plain, adapted = (
        np.mean([float(row["score"]) for row in table(tmp_path / name / "scores.tsv")])
        for name in ("plain", "adapted")
    )
    assert adapted > plain
    assert not (tmp_path / "plain/aligner.safetensors").exists()
    assert parakeet.load(tmp_path / "adapted/aligner.safetensors").config.synthesis.lag


def test_another_language_needs_speech_to_learn_from(cli, tmp_path):
    flags = ["align", "--data", SPEECH.parent, "-o", tmp_path, "--language"]
    assert "knows en-us, not de" in cli(*flags, "de", "--no-adapt").err
    assert "at least 60 s of speech" in cli(*flags, "de").err
    assert "has no language" in cli(*flags, "klingon-ish").err
    assert cli(*flags, "en-gb").status == 0


def test_text_stays_text(tmp_path):
    spans = (Word('say "x"', 0.0, 0.5), Word("=1+é", 0.5, 0.75))
    write_textgrid(tmp_path / "a.TextGrid", Alignment(spans, spans, 1.0, 0))
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    assert [call(grid, "Get label of interval", 1, i) for i in (1, 2, 3)] == ['say "x"', "=1+é", ""]
    write_table(tmp_path / "a.tsv", [("id", "word"), ("a\tb", "=1+1")])
    assert table(tmp_path / "a.tsv") == [{"id": "a\tb", "word": "'=1+1"}]


@given(st.sets(st.integers(0, 999), min_size=2), st.integers(50, 600))
def test_durations_add_up(marks, hop):
    spans = [Word("a", a / 1000, b / 1000) for a, b in itertools.pairwise(sorted(marks))][::2]
    line = durations_line("x|y", "me", Alignment((), tuple(spans), 1.0, 0), RATE, hop)
    pairs = line.split("|")[2].split()
    assert pairs.count("a") == len(spans)
    assert sum(map(int, pairs[1::2])) == math.ceil(RATE / hop)
    assert min(map(int, pairs[1::2])) >= 0
