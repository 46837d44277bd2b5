from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import parakeet
from parakeet.audio.files import read_audio
from parakeet.audio.signal import resample
from tests.support import RATE, SPEECH, decibels_below, random_mel, sound


@pytest.fixture(scope="module", params=["auto", "paddle", "griffin-lim"])
def vocoder(request, checkpoint):
    if request.param == "griffin-lim":
        return parakeet.load("griffin-lim")
    return parakeet.load(checkpoint, "cpu", request.param)


@pytest.mark.parametrize("frames", [1, 2, 33])
def test_output_is_frames_times_hop(vocoder, frames):
    audio = vocoder.vocode(random_mel(frames))
    assert audio.shape == (frames * 256,)
    assert audio.dtype == np.float32


def test_the_seed_decides_the_audio_from_any_thread(vocoder):
    mels = [random_mel(frames) for frames in (3, 9, 5, 7) * 2]
    expected = [vocoder.vocode(mel, seed=1) for mel in mels]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(lambda m: vocoder.vocode(m, seed=1), mels)), expected)
    assert not np.allclose(vocoder.vocode(mels[0], seed=2), expected[0])


def test_mel_resamples(vocoder):
    audio = resample(sound(1), RATE, 48000)
    assert np.abs(vocoder.mel(audio, 48000) - vocoder.mel(sound(1), RATE)).mean() < 0.03


def test_silence_stays_silent(vocoder):
    assert np.abs(vocoder.resynthesize(np.zeros(100), RATE)).max() < 1e-9


def test_sigma_scales_the_noise(checkpoint):
    vocoder, mel = parakeet.load(checkpoint, engine="paddle"), random_mel(16)
    noise = np.random.default_rng(4).standard_normal(4096, np.float32)
    expected = vocoder.vocode(mel, noise=0.5 * noise)
    np.testing.assert_array_equal(vocoder.vocode(mel, seed=4, sigma=0.5), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 6}, "no option steps"),
        ({"sigma": -1}, "sigma is -1"),
        ({"sigma": float("nan")}, "sigma is nan"),
        ({"seed": -1}, "seed is -1"),
        ({"noise": np.zeros(5)}, r"need \[512\]"),
    ],
)
def test_bad_options(checkpoint, options, cause):
    with pytest.raises(parakeet.ParakeetError, match=cause):
        parakeet.load(checkpoint, engine="paddle").vocode(random_mel(2), **options)


@pytest.fixture(scope="module")
def speech():
    return read_audio(SPEECH / "sample-01.flac").audio


def test_trained_weights_in_compiled_chunks_equal_paddle_in_one_piece(speech):
    fast = parakeet.load("waveflow-mini", "cpu", precision="fp32")
    mel = fast.mel(speech[: 3 * RATE], RATE)
    parts = list(fast.stream(mel, chunk_frames=50))
    assert len(parts) >= 4
    (whole,) = parakeet.load("waveflow-mini", "cpu", "paddle").stream(mel)
    assert decibels_below(whole, np.concatenate(parts)) > 40


@pytest.mark.parametrize("name", ["waveflow-mini", "griffin-lim"])
def test_resynthesis_follows_the_spectrum_and_keeps_the_loudness_of_a_quiet_clip(speech, name):
    vocoder, quiet = parakeet.load(name), speech * 1e-3
    audio = vocoder.resynthesize(quiet, RATE)[: len(quiet)]
    assert audio.std() == pytest.approx(quiet.std(), rel=1e-3)
    ours, real = vocoder.recipe.log_mel(audio * 1e3), vocoder.recipe.log_mel(speech)
    average_spectrum = real.mean(axis=1, keepdims=True)
    assert np.abs(ours - real).mean() < 0.6 * np.abs(average_spectrum - real).mean()
