import json
import shutil

import numpy as np
import pytest
import soundfile

import parakeet
from parakeet.checkpoints.sources import open_model
from parakeet.tools.tuning import descend
from tests.support import REFERENCE, SPEECH, write_sound

FLAGS = ["--engine", "paddle"]


def test_the_search_finds_a_planted_minimum_within_its_trials():
    planted, calls = np.array([-5.0, -4.5, 0.25]), []

    def cost(values):
        calls.append(values)
        return float(np.square(values - planted).sum())

    best, lowest = descend(cost, np.array([-6.0, -2.0, 1.0]), 2.0, 200)
    np.testing.assert_allclose(best, planted, atol=0.1)
    assert lowest == cost(best)
    assert all((np.diff(x) > 0).all() and x[-1] <= 2 for x in calls)
    calls.clear()
    descend(cost, np.array([-6.0, -2.0, 1.0]), 2.0, 7)
    assert len(calls) == 8


def test_tune_stores_a_better_schedule_as_the_default(cli, corpus, tmp_path):
    source, output = REFERENCE / "wavegrad-b", tmp_path / "tuned.safetensors"
    arguments = [
        "tune",
        "--data",
        corpus,
        "--model",
        source,
        "--steps",
        3,
        "-o",
        output,
        "--trials",
        6,
        *FLAGS,
    ]
    result = cli(*arguments)
    assert result.status == 0, result.err
    before, after = (float(x.split()[-2]) for x in result.err.split("distance: ")[1].split(","))
    assert after < before
    tuned = parakeet.load(output, engine="paddle")
    assert open_model(output).digest == open_model(source).digest
    mel, betas = tuned.recipe.silence, tuned.config.synthesis.betas
    assert len(betas) == 3
    np.testing.assert_array_equal(tuned.vocode(mel), tuned.vocode(mel, betas=betas))
    assert "exists already" in cli(*arguments).err


@pytest.mark.parametrize(
    ("model", "steps", "words"), [("waveflow", 6, "only a WaveGrad"), ("wavegrad", 1, "from 2 to")]
)
def test_tune_refuses(cli, corpus, tmp_path, model, steps, words):
    flags = ["--model", REFERENCE / model, "--steps", steps, "-o", tmp_path / "a.safetensors"]
    assert words in cli("tune", "--data", corpus, *flags).err


def test_evaluate_ranks_noise_below_griffin_lim(cli, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    shutil.copy(SPEECH / "sample-02.flac", folder / "<b>&.flac")
    write_sound(folder / "short.wav", 0.005)
    soundfile.write(folder / "silent.wav", np.zeros(9000), 22050)
    arguments = ["evaluate", "--data", folder, "--model", REFERENCE / "waveflow", *FLAGS]
    result = cli(*arguments, "--json", "--html", tmp_path / "page.html")
    assert result.status == 0, result.err
    noise, baseline = json.loads(result.out).values()
    assert baseline["stoi"] > 0.9 > 0.6 > noise["stoi"]
    assert baseline["mel_distance"] < noise["mel_distance"]
    assert baseline["nll"] is None
    assert np.isfinite(noise["nll"])
    assert [baseline["clips"][name]["stoi"] for name in ("short", "silent")] == [None, None]
    page = (tmp_path / "page.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;&amp;" in page
    assert page.count("<audio") == page.count("<img") == 9
    table = cli(*arguments, "--clips", 1).out.splitlines()
    assert table[2].split()[:3] == [
        "griffin-lim",
        *(f"{baseline['clips']['<b>&'][x]:.3f}" for x in ("mel_distance", "stoi")),
    ]


def test_the_page_cannot_take_a_recordings_name(cli, corpus):
    assert (
        "ends in .html"
        in cli("evaluate", "--data", corpus, "--html", corpus / "wavs/clip0.wav").err
    )
