import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parakeet import ParakeetError
from parakeet.audio.conversion import check_conversion, convert_mel
from parakeet.audio.files import read_audio
from parakeet.audio.griffin_lim import griffin_lim
from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import resample
from parakeet.checkpoints.sources import open_recipe
from tests.support import RATE, REFERENCE, SPEECH, case

OURS = MelRecipe(peak=0)
GLOW = open_recipe(REFERENCE / "recipes/coqui_glow_tts.json")
DEFAULT = open_recipe(REFERENCE / "recipes/coqui_default.json")
RECIPES = {
    "glow": GLOW,
    "normalised": DEFAULT,
    "emphasised": GLOW.model_copy(update={"preemphasis": 0.98}),
    "24 kHz": MelRecipe(sample_rate=24000, n_fft=2048, win_length=1200, hop_length=300, peak=0),
    "per band": MelRecipe(peak=0, mel_scale=np.linspace(0.3, 2, 80), mel_offset=range(80)),
}
AUDIO = read_audio(SPEECH / "sample-02.flac").audio[: 172 * 256]


def mel_in(recipe):
    return recipe.mel(resample(AUDIO, RATE, recipe.sample_rate))


def error(mel, expected, recipe):
    """In natural logarithms, where there is speech."""
    assert abs(mel.shape[1] - expected.shape[1]) <= 2
    frames = min(mel.shape[1], expected.shape[1])
    found, wanted = (recipe.to_natural(x)[:, :frames] for x in (mel, expected))
    return np.abs(found - wanted)[wanted > -7].mean()


@pytest.mark.parametrize("name", ["waveflow", "coqui_default", "coqui_glow_tts", "coqui_vits"])
def test_recipes_match_their_projects(name):
    recipe = MelRecipe() if name == "waveflow" else open_recipe(REFERENCE / f"recipes/{name}.json")
    arrays = case("recipes")
    found, expected = (
        np.exp(recipe.to_natural(x)) for x in (recipe.mel(arrays["audio"]), arrays[name])
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_array_equal(recipe.as_mel(arrays[name]), arrays[name])


@given(st.integers(1, 2000), st.sampled_from(["even", "whole", "centred"]))
def test_every_framing_describes_whole_hops(samples, framing):
    recipe, audio = MelRecipe(framing=framing), AUDIO[9000 : 9000 + samples]
    mel = recipe.mel(audio)
    assert mel.shape[1] == recipe.frames(samples)
    assert len(recipe.target(audio)) == 256 * mel.shape[1]
    assert (
        sum(map(len, griffin_lim(mel, recipe, np.random.default_rng(0), 1))) == 256 * mel.shape[1]
    )


@pytest.mark.parametrize("name", RECIPES)
def test_a_converted_mel_is_near_the_one_made_directly(name):
    source = RECIPES[name]
    check_conversion(source, OURS, ("a", "b"))
    assert error(convert_mel(mel_in(source), source, OURS), mel_in(OURS), OURS) < 0.15


def test_conversion_adds_preemphasis():
    target = RECIPES["emphasised"]
    assert error(convert_mel(mel_in(OURS), OURS, target), mel_in(target), target) < 0.15


def test_a_change_of_scale_alone_is_exact():
    source = RECIPES["per band"]
    np.testing.assert_allclose(convert_mel(mel_in(source), source, OURS), mel_in(OURS), atol=1e-4)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (MelRecipe(fmax=4000), "0 to 4000 Hz, but 0 to 8000"),
        (MelRecipe(n_mels=40), "40 bands cover what needs 80"),
        (MelRecipe(hop_length=512), "hop_length is 23.2 ms, but about 11.6"),
        (MelRecipe(n_fft=2048, win_length=2048), "win_length is 92.9 ms"),
    ],
)
def test_what_cannot_be_converted_well_is_refused_with_its_numbers(source, words):
    with pytest.raises(ParakeetError, match=words):
        check_conversion(source, OURS, ("a", "b"))


@pytest.mark.parametrize("recipe", [DEFAULT, GLOW])
def test_a_mel_of_ours_is_refused_by_another_recipe(recipe):
    with pytest.raises(ParakeetError, match="--mel-from"):
        recipe.as_mel(OURS.mel(np.pad(AUDIO, 2000)))


def test_vocode_takes_another_recipes_mels(cli, tmp_path):
    config = REFERENCE / "recipes/coqui_default.json"
    assert cli("mel", SPEECH / "sample-02.flac", "-o", tmp_path, "--model", config).status == 0
    flags = ["-o", tmp_path / "a.wav", "--model", "griffin-lim", "--mel-from", config]
    assert cli("vocode", tmp_path / "sample-02.npy", *flags).status == 0
    heard = DEFAULT.mel(read_audio(tmp_path / "a.wav").audio)
    assert error(heard, np.load(tmp_path / "sample-02.npy"), DEFAULT) < 0.2
