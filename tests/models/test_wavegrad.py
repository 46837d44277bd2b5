import shutil

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parakeet
from parakeet import ParakeetError
from parakeet.audio.files import read_audio
from parakeet.checkpoints.sources import open_model
from parakeet.engine.runtime import Runtime
from parakeet.models import WaveGrad, WaveGradConfig
from parakeet.models.wavegrad import schedule
from parakeet.models.wavegrad.network import UBlock
from parakeet.synthesis.vocoder import Vocoder
from tests.support import ENGINES, RATE, REFERENCE, SPEECH, case, random_mel, randomized

CASES = ["wavegrad", "wavegrad-b"]
TINY = {"mel_channels": 8, "up_channels": [8, 8, 4, 4, 4], "down_channels": [4, 4, 4, 8, 8]}


def tiny(**network):
    model = randomized("wavegrad", WaveGradConfig(model=TINY | network))
    return Vocoder(model, Runtime.choose("cpu", "paddle", "fp32", 1))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_matches_coqui(name, engine):
    vocoder, arrays = parakeet.load(REFERENCE / name, engine=engine, precision="fp32"), case(name)
    assert ("compiled" in vocoder.engine) == (engine == "auto")
    mel, frames = arrays["mel"], arrays["mel"].shape[1]
    np.testing.assert_allclose(
        vocoder.mel(arrays["audio"], vocoder.sample_rate)[:, :frames], mel, atol=1e-4
    )
    inputs = (arrays["noisy"], mel, arrays["noise_level"], np.arange(frames, dtype=np.float32))
    predicted = vocoder._sampler.denoise(*(x[None] for x in inputs))[0]
    np.testing.assert_allclose(predicted, arrays["predicted_noise"], atol=2e-5)
    generated = vocoder.vocode(mel, noise=arrays["noise"], betas=arrays["betas"])
    np.testing.assert_allclose(generated, arrays["generated"], atol=1e-4)


@pytest.mark.parametrize("name", [*CASES, None])
@pytest.mark.parametrize("size", [3, 17])
def test_chunks_equal_the_whole(name, size):
    vocoder = (
        parakeet.load(REFERENCE / name, engine="paddle") if name else tiny(audio_deviation=0.1)
    )
    mel = vocoder.recipe.from_natural(random_mel(45))
    chunks = list(vocoder.stream(mel, steps=4, chunk_frames=size))
    assert len(chunks) > 1
    np.testing.assert_allclose(np.concatenate(chunks), vocoder.vocode(mel, steps=4), atol=1e-5)


@pytest.mark.parametrize(
    "network",
    [{}, {"upsample_factors": [2, 2, 4, 4, 4]}, {"up_dilations": [[9, 1, 7, 1]] * 5}],
)
def test_a_step_sees_no_further_than_its_reach(network):
    config = WaveGradConfig(model=TINY | network)
    noisy, mel = paddle.randn([1, 61 * 256]), paddle.randn([1, 80, 61])
    noisy.stop_gradient = mel.stop_gradient = False
    WaveGrad(config)(noisy, mel, paddle.to_tensor([0.5]))[0, 30 * 256 : 31 * 256].sum().backward()
    seen = np.concatenate(
        [np.flatnonzero(noisy.grad.numpy()) // 256, np.flatnonzero(mel.grad[0, 0].numpy())]
    )
    assert config.model.reach - 2 <= np.abs(seen - 30).max() <= config.model.reach


@given(st.integers(1, 5), st.integers(1, 7))
def test_convolving_before_upsampling_gives_the_same(factor, dilation):
    block, x = UBlock(3, 2, factor, (dilation, 1, 1, 1)), paddle.randn([2, 3, 1, 4])
    expected = block.convs[0](x.repeat_interleave(factor, axis=3))
    np.testing.assert_allclose(
        block._upsample_and_convolve(x[:, :, 0].transpose([0, 2, 1])).numpy(),
        expected.numpy(),
        atol=1e-5,
    )


def test_the_base_model_has_the_papers_size():
    assert sum(p.size for p in WaveGrad().parameters()) == pytest.approx(15.8e6, rel=0.01)


@given(st.integers(2, 1000), st.sampled_from([(), (1e-5, 0.01, 0.8)]))
def test_any_number_of_steps_goes_from_much_noise_to_none(steps, tuned):
    betas = schedule.choose_betas(steps, tuned)
    assert len(betas) == steps
    assert ((betas > 0) & (betas < 1)).all()
    lines = schedule.steps_of(betas)
    assert lines[0].level < 0.55
    assert lines[-1].level > 0.9999
    assert lines[-1].added == 0


def test_defaults_are_published_or_tuned():
    np.testing.assert_array_equal(schedule.choose_betas(None), np.linspace(1e-4, 0.05, 50))
    assert schedule.choose_betas(6)[-2:].tolist() == [0.35, 0.7]
    assert schedule.choose_betas(None, (0.1, 0.2)).tolist() == [0.1, 0.2]
    six = schedule.choose_betas(6)
    np.testing.assert_allclose(schedule.from_log_ratios(schedule.log_ratios(six)), six)


def test_one_frame_and_seeds():
    vocoder, mel = tiny(), random_mel(1)
    first = vocoder.vocode(mel, seed=1, steps=2)
    assert first.shape == (256,)
    assert first.dtype == np.float32
    np.testing.assert_array_equal(vocoder.vocode(mel, seed=1, steps=2), first)
    assert not np.array_equal(vocoder.vocode(mel, seed=2, steps=2), first)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"betas": [0.1, 1.0]}, r"betas\[1\] is 1;"),
        ({"betas": [0, 0.5]}, r"betas\[0\] is 0;"),
        ({"betas": [np.nan]}, r"betas\[0\] is nan"),
        ({"betas": []}, "list of 1 to 1000"),
        ({"betas": [0.1, 0.2], "steps": 3}, "there are 2 betas"),
        ({"steps": 1}, "from 2 to 1000"),
        ({"steps": 2, "noise": np.zeros((3, 512))}, r"need \[2, 512\]"),
        ({"sigma": 0.5}, "no option sigma"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ParakeetError, match=words):
        tiny().vocode(random_mel(2), **options)


def test_a_config_with_a_bad_schedule_or_factors_is_refused():
    with pytest.raises(ParakeetError, match=r"synthesis\.betas\.1 is 1\.5"):
        WaveGradConfig.checked({"synthesis": {"betas": [0.1, 1.5]}}, "it")
    with pytest.raises(ParakeetError, match="multiply to 300"):
        WaveGradConfig.checked({"model": {"upsample_factors": [5, 5, 3, 2, 2]}}, "it")


def test_statistics_are_needed_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = shutil.copytree(REFERENCE / "wavegrad-b", tmp_path / "release")
    np.save(folder / "scale_stats.npy", {"mel_mean": Trap()})
    with pytest.raises(ParakeetError, match="not plain data"):
        open_model(folder)
    assert not (tmp_path / "ran").exists()
    (folder / "scale_stats.npy").unlink()
    with pytest.raises(ParakeetError, match=r"needs its scale_stats\.npy"):
        open_model(folder)


def test_the_bundled_model_follows_the_spectrum_best_with_its_own_schedule():
    vocoder = parakeet.load("wavegrad-mini", engine="paddle")
    mel = vocoder.mel(read_audio(SPEECH / "sample-02.flac").audio[:30000], RATE)
    tuned, published = (
        np.abs(vocoder.recipe.log_mel(vocoder.vocode(mel, betas=betas)) - mel).mean()
        for betas in (None, schedule.choose_betas(6))
    )
    assert tuned < published < np.abs(mel - mel.mean(axis=1, keepdims=True)).mean()
