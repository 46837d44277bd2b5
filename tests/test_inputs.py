"""What users bring, through every model. Each kind also has tests where it is read."""

import numpy as np
import pytest
import soundfile

import parakeet
from parakeet import ParakeetError
from parakeet.audio.files import read_audio
from parakeet.audio.signal import resample
from tests.support import RATE, REFERENCE, SPEECH, sound, write_sound
from tests.training.test_tasks import NETWORKS, training

VOCODERS = {
    "waveflow": (REFERENCE / "waveflow", {}),
    "wavegrad": (REFERENCE / "wavegrad-b", {"steps": 2}),
    "griffin-lim": ("griffin-lim", {"steps": 2}),
}


@pytest.fixture(scope="module", params=VOCODERS)
def vocoder(request):
    source, options = VOCODERS[request.param]
    return parakeet.load(source, engine="paddle"), options, source


@pytest.fixture(scope="module", params=["vits-speakers", "glow-tts", "align-tts"])
def voice(request):
    return parakeet.load(REFERENCE / request.param, engine="paddle")


@pytest.mark.parametrize(
    "audio",
    [np.zeros(900), 1e-6 * sound(0.05), sound(0.05)[:1], sound(0.05)[:99], 30 * sound(0.05)],
)
def test_silent_quiet_short_and_loud_audio_keep_their_loudness(vocoder, audio):
    model, options, _ = vocoder
    made = model.resynthesize(audio, model.sample_rate, **options)
    assert np.isfinite(made).all()
    assert made[: len(audio)].std() == pytest.approx(np.std(audio), rel=1e-3, abs=1e-12)


def test_mels_in_any_layout_and_bad_ones(vocoder):
    model, options, _ = vocoder
    mel = model.mel(sound(0.05), RATE).astype(np.float16).astype(np.float32)
    expected = model.vocode(mel, **options)
    for same in (mel.T, mel[None], mel.astype(np.float16), mel.astype(np.float64)):
        np.testing.assert_array_equal(model.vocode(same, **options), expected)
    assert len(model.vocode(mel[:, :1], **options)) == model.hop_length
    bad = {
        "no frames": mel[:, :0],
        "NaN": mel * np.nan,
        "80 bands": mel[:40],
        "decibels": mel * 0 - 80,
    }
    for words, values in bad.items():
        with pytest.raises(ParakeetError, match=words):
            model.vocode(values)


def test_a_folder_of_good_and_bad_files(cli, vocoder, tmp_path):
    model, options, source = vocoder
    audio = (sound(0.05) * 32768).round() / 32768
    (inputs := tmp_path / "in").mkdir()
    soundfile.write(inputs / "clean.wav", audio, RATE, "FLOAT")
    soundfile.write(inputs / "Café v1.2.WAV", np.stack([audio, audio], 1), RATE, "PCM_24")
    for name in ("empty.wav", "._clean.wav", "notes.txt"):
        (inputs / name).touch()
    np.save(inputs / "pickled.npy", {"a": 1})
    flags = ["--model", source, "--engine", "paddle", *["--steps", 2] * bool(options)]
    result = cli("vocode", inputs, "-o", tmp_path / "out", *flags)
    assert result.status == 1
    assert all(words in result.err for words in ("empty.wav is empty", "pickled objects", "2 of 4"))
    assert result.err.count("resampling") == (model.sample_rate != RATE)
    made = [soundfile.read(path)[0] for path in (tmp_path / "out").iterdir()]
    np.testing.assert_allclose(*made, atol=1e-3)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("\u201cIt\u2019s\tfine,\u201d\r\nhe said.", '"It\'s fine," he said.'),
        ("Dr. Lee paid $3.", "Doctor Lee paid three dollars."),
        ("STOP RIGHT THERE", "stop right there"),
    ],
)
def test_typing_does_not_change_the_speech(voice, typed, plain):
    found, expected = (voice.say(text, max_frames=8) for text in (typed, plain))
    assert voice.encode(typed) == voice.encode(plain)
    np.testing.assert_array_equal(found.audio, expected.audio)


def test_odd_texts_are_spoken_and_empty_ones_refused(voice):
    for text in ("a", "-a", "<b>hi</b> \N{PARROT}"):
        assert voice.say(text, max_frames=8).audio.any()
    for text in ("", " \n", "?!", None, b"hi"):
        with pytest.raises(ParakeetError, match=r"nothing to say|must be a string"):
            voice.say(text)


@pytest.mark.parametrize("kind", NETWORKS)
def test_an_untidy_corpus_of_three_clips_trains(cli, tmp_path, kind):
    folder = tmp_path / "my corpus"
    write_sound(folder / "wavs/é 1.FLAC", 0.8, 44100)
    write_sound(folder / "wavs/long.wav", 21, 8000)
    soundfile.write(folder / "wavs/silent.wav", np.zeros((9000, 2)), RATE)
    lines = '\ufeffid\ttext\r\n\r\n é 1.FLAC \t"Oh no\t\r\nwavs/long\tYes\r\nsilent\tAh\r\n'
    (folder / "metadata.csv").write_text(lines, "utf-8", newline="")
    result = cli(*training(kind, folder, tmp_path / "run", 3, data__batch_size=4))
    assert result.status == 0, result.err
    assert "resampling" in result.err
    assert "skipping step" not in result.err
    assert ("leaving out 1 clips" in result.err) == (kind != "wavegrad")


def test_aligning_a_phones_file_in_a_folder_whose_id_tries_to_leave(cli, tmp_path):
    text = (SPEECH.parent / "metadata.csv").read_text().splitlines()[0].split("|")[1]
    audio = resample(read_audio(SPEECH / "sample-01.flac").audio, RATE, 48000)
    (folder := tmp_path / "corpus").mkdir()
    for path in (folder / "Memo 1.mp3", tmp_path / "x.wav"):
        soundfile.write(path, np.stack([audio, audio], 1), 48000)
    (folder / "metadata.csv").write_text(f"../x|{text}")
    assert (
        "no audio file is named '../x'"
        in cli("align", "--data", folder, "-o", tmp_path / "out").err
    )
    (folder / "metadata.csv").write_text(f"Memo 1|{text}")
    assert cli("align", "--data", folder, "-o", tmp_path / "out").status == 0
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.TextGrid")] == [
        "out/Memo 1.TextGrid"
    ]
