import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parakeet import ParakeetError
from parakeet.audio import griffin_lim as griffin_lim_module
from parakeet.audio import mel as mel_module
from parakeet.audio.griffin_lim import griffin_lim
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import as_audio, chunks
from tests.support import decibels_below, random_mel, sound

RECIPE = MelRecipe()
OTHER = MelRecipe(sample_rate=24000, n_fft=2048, win_length=1200, hop_length=300, fmin=50)


@pytest.mark.parametrize("recipe", [RECIPE, OTHER])
def test_mel_matches_librosa(recipe):
    audio = sound()[:6001]
    frames = -(-len(audio) // recipe.hop_length)
    total = (frames - 1) * recipe.hop_length + recipe.n_fft - len(audio)
    padded = np.pad(audio, (total // 2, total - total // 2), "reflect")
    expected = librosa.feature.melspectrogram(
        y=padded * 0.999 / np.abs(audio).max(),
        sr=recipe.sample_rate,
        center=False,
        power=1,
        **recipe.model_dump(
            include={"n_fft", "win_length", "hop_length", "fmin", "fmax", "n_mels"}
        ),
    )
    np.testing.assert_allclose(np.exp(recipe.mel(audio)), expected.clip(min=1e-5), atol=1e-5)


@given(st.integers(1, 3000), st.sampled_from([RECIPE, OTHER]))
def test_any_length_has_a_mel_and_a_target_that_holds_the_audio(samples, recipe):
    audio = np.random.default_rng(0).uniform(-0.5, 0.5, samples).astype(np.float32)
    mel, target = recipe.mel(audio), recipe.target(audio)
    assert mel.shape == (80, -(-samples // recipe.hop_length))
    assert len(target) == mel.shape[1] * recipe.hop_length
    np.testing.assert_allclose(target[recipe.lead(samples) :][:samples], audio * recipe.gain(audio))


def test_blocks_equal_the_whole(monkeypatch):
    whole = RECIPE.mel(sound())
    monkeypatch.setattr(mel_module, "BLOCK_FRAMES", 5)
    np.testing.assert_allclose(RECIPE.mel(sound()), whole, atol=1e-5)


def test_silence_lies_on_the_floor():
    np.testing.assert_allclose(RECIPE.mel(np.zeros(500, np.float32)), np.log(1e-5), rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        np.transpose,
        lambda m: m[None],
        lambda m: m.T[None],
        np.float16,
        np.float64,
        np.ndarray.tolist,
    ],
)
def test_mel_layouts(change):
    mel = random_mel(7).astype(np.float16).astype(np.float32)
    checked = RECIPE.as_mel(change(mel))
    assert checked.dtype == np.float32
    np.testing.assert_array_equal(checked, mel)


def test_a_predicted_mel_may_dip_below_the_floor():
    assert RECIPE.as_mel(np.full((80, 1), -13.0)).shape == (80, 1)


@pytest.mark.parametrize(
    ("mel", "cause"),
    [
        (np.zeros((80, 0)), "no frames"),
        (np.full((80, 3), np.nan), "NaN"),
        (np.zeros((128, 30)), "80 bands"),
        (np.zeros((2, 80, 30)), "one mel"),
        (np.array([["a"]]), "real numbers"),
        (random_mel(9) * 8.7, "decibels.*natural-log"),
        (np.exp(random_mel(9)), "linear.*natural-log"),
    ],
)
def test_bad_mels(mel, cause):
    with pytest.raises(ParakeetError, match=cause):
        RECIPE.as_mel(mel)


def test_audio_arrays_of_any_type_and_layout():
    audio = sound()
    for other in (np.stack([audio, audio]), np.stack([audio, audio], 1), audio[None]):
        np.testing.assert_array_equal(as_audio(other), audio)
    np.testing.assert_allclose(as_audio(np.int16(audio * 32768)), audio, atol=1e-4)
    np.testing.assert_allclose(as_audio(np.uint8(audio * 128 + 128)), audio, atol=1e-2)


@given(st.integers(1, 200), st.integers(1, 50), st.integers(0, 30))
def test_chunks_keep_each_frame_once(frames, size, context):
    every = np.arange(frames)
    kept = [every[chunk.window][chunk.kept] for chunk in chunks(frames, size, context)]
    np.testing.assert_array_equal(np.concatenate(kept), every)


@pytest.mark.parametrize("recipe", [RECIPE, OTHER])
def test_griffin_lim_recovers_the_mel(recipe):
    mel = recipe.mel(sound(1))
    audio = np.concatenate(list(griffin_lim(mel, recipe, np.random.default_rng(0), 32)))
    assert len(audio) == mel.shape[1] * recipe.hop_length
    assert np.abs(recipe.log_mel(audio) - mel).mean() < 0.15


def test_griffin_lim_in_chunks_equals_the_whole(monkeypatch):
    mel = RECIPE.mel(sound(2))
    (whole,) = griffin_lim(mel, RECIPE, np.random.default_rng(0), 3)
    monkeypatch.setattr(griffin_lim_module, "CHUNK_FRAMES", 1)
    parts = list(griffin_lim(mel, RECIPE, np.random.default_rng(0), 3))
    assert len(parts) > 2
    assert decibels_below(whole, np.concatenate(parts)) > 80
