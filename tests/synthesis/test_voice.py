import io
import itertools
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import parakeet
from parakeet import ParakeetError
from parakeet.engine.runtime import Runtime
from parakeet.synthesis.voice import Voice
from tests.support import COMMAND, ROOT
from tests.voices import tiny_voice

TEXT = "Hello there, the quick brown fox jumps over a lazy dog."


@pytest.fixture(scope="module")
def voice(voice_file):
    return parakeet.load(voice_file, "cpu", precision="fp32")


@pytest.mark.parametrize("speed", [0.2, 0.7, 2])
def test_compiled_chunks_equal_paddle_in_one_piece(voice, voice_file, speed):
    whole = parakeet.load(voice_file, "cpu", "paddle").say(TEXT, speed=speed)
    parts = list(voice.stream(TEXT, speed=speed))
    assert len(parts) > 1
    assert len(parts[0].audio) < 0.6 * voice.sample_rate
    np.testing.assert_allclose(np.concatenate([p.audio for p in parts]), whole.audio, atol=1e-4)
    assert voice.say(TEXT, speed=speed).words == whole.words == parts[0].words


def test_say_is_infer_of_encode(voice):
    result = voice.infer(voice.encode(TEXT), seed=3)
    np.testing.assert_array_equal(voice.say(TEXT, seed=3).audio, result.audio)
    assert len(result.audio) == result.durations.sum() * voice.hop_length


def test_words_follow_the_durations_across_sentences_and_pauses(voice):
    speech = voice.say("Hello there. [[pause 1.5]] The fox! A dog.")
    assert [word.text for word in speech.words] == ["Hello", "there.", "The", "fox!", "A", "dog."]
    assert all(a.start < a.end <= b.start for a, b in itertools.pairwise(speech.words))
    assert speech.words[-1].end <= len(speech.audio) / speech.sample_rate
    before, after = (round(t * 22050) for t in (speech.words[1].end, speech.words[2].start))
    assert np.count_nonzero(speech.audio[before:after] == 0) == 1.5 * 22050


@pytest.mark.parametrize("speed", [0.1, 0.8, 1.5, 2, 5])
def test_speed_is_exact(voice, speed):
    usual, changed = (voice.infer(voice.encode(TEXT), speed=x).durations for x in (1, speed))
    assert changed.sum() == round(usual.sum() / speed)
    assert changed.min() > 0 or changed.sum() < len(changed)


def test_the_cap_on_frames(voice):
    speech = voice.say(TEXT, max_frames=20)
    assert len(speech.audio) == 20 * 256
    assert 0 < len(speech.words) < 5


def test_noise_decides_whether_the_seed_matters(voice):
    steady = [voice.say(TEXT, seed=s, noise_scale=0, duration_noise_scale=0).audio for s in (1, 2)]
    np.testing.assert_array_equal(*steady)
    assert voice.say(TEXT, seed=1).words != voice.say(TEXT, seed=2).words


def test_threads(voice):
    texts = ["Hello.", TEXT, "A dog", "The fox jumps."] * 2
    with ThreadPoolExecutor(4) as pool:
        together = [speech.audio for speech in pool.map(voice.say, texts)]
    np.testing.assert_equal(together, [voice.say(text).audio for text in texts])


def test_speakers_by_name_id_or_vector():
    model = tiny_voice(speakers=["ann", "0"], speaker_channels=4)
    voice = Voice(model, Runtime.choose("cpu", "paddle", "auto", None))
    table = model.weights["speakers.weight"]
    for same in (["ann", 0, None, table[0]], ["0", 1, "1", table[1]]):
        first, *others = (voice.say("Hello", speaker).audio for speaker in same)
        np.testing.assert_equal(others, [first] * 3)
    assert not np.array_equal(voice.say("Hello", 0).audio, first)
    for unknown in ("bob", 2, -1, np.ones(3)):
        with pytest.raises(ParakeetError, match=r"a name \(ann, 0\).*4 numbers"):
            voice.say("Hello", unknown)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda voice: voice.say(TEXT, speed=0), "speed is 0"),
        (lambda voice: voice.say(TEXT, "ann"), "only one"),
        (lambda voice: voice.infer([]), "ids must be"),
        (lambda voice: voice.infer([1, 999]), "0 to 255"),
    ],
)
def test_mistakes(voice, call, cause):
    with pytest.raises(ParakeetError, match=cause):
        call(voice)


@pytest.fixture
def say(cli, voice_file):
    return lambda *arguments: cli("say", "--model", voice_file, "--precision", "fp32", *arguments)


def test_the_command_reads_an_argument_a_file_or_a_pipe(say, voice, tmp_path, monkeypatch):
    expected, wav, times = voice.say(TEXT), tmp_path / "a.wav", tmp_path / "a.json"
    saved = f"\ufeff{TEXT}\r\n".encode()
    (tmp_path / "text").write_bytes(saved)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(saved)))
    for source in ([TEXT], ["--file", tmp_path / "text"], []):
        assert say(*source, "-o", wav, "--timestamps", times).out == f"{wav}\n"
        np.testing.assert_allclose(soundfile.read(wav)[0], expected.audio, atol=1e-4)
        assert [word["text"] for word in json.loads(times.read_text())] == TEXT.split()


def test_the_command_writes_to_a_pipe(voice, voice_file):
    command = [*COMMAND, "say", "--model", voice_file, "--precision", "fp32", "-o", "-", TEXT]
    wav, raw = (subprocess.check_output([*command, *flags]) for flags in ([], ["--raw"]))
    samples = soundfile.read(io.BytesIO(wav), dtype="int16")[0]
    assert len(samples) == len(voice.say(TEXT).audio)
    np.testing.assert_allclose(np.frombuffer(raw, "<i2"), samples, atol=1)


def test_a_mistake_leaves_the_old_output(say, tmp_path):
    (wav := tmp_path / "a.wav").write_text("old")
    for arguments in ([""], ["?!"], ["Hi", "--speaker", "x"], ["Hi", "--timestamps", "a.txt"]):
        assert say(*arguments, "-o", wav).status == 1
        assert wav.read_text() == "old"


def test_each_command_wants_its_kind_of_model(cli, voice_file, tmp_path):
    wav = tmp_path / "a.wav"
    assert "is a vocoder" in cli("say", "Hi", "-o", wav, "--model", "griffin-lim").err
    assert (
        "is a voice" in cli("vocode", ROOT / "examples", "-o", tmp_path, "--model", voice_file).err
    )
