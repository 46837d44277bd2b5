import sys

import numpy as np
import pytest
import soundfile

import parakeet
from parakeet.checkpoints.sources import open_model
from parakeet.data.corpus import read_corpus
from parakeet.models.registry import config_class
from parakeet.tools.doctor import gradients
from parakeet.training.settings import resolve_config
from tests.support import (
    COMMAND,
    REFERENCE,
    ROOT,
    SPEECH,
    TINY,
    randomized,
    run,
    train_arguments,
    write_sound,
)
from tests.training.support import assert_same_weights, logged

ENCODER = {"channels": 8, "encoder_layers": 1, "encoder_conv_channels": 8}
NETWORKS = {
    "glow-tts": ENCODER
    | {"duration_channels": 8, "n_flows": 2, "flow_channels": 8, "flow_layers": 1},
    "align-tts": ENCODER | {"decoder_layers": 1, "decoder_conv_channels": 8},
    "wavegrad": {
        "mel_channels": 8,
        "up_channels": [8] * 5,
        "down_channels": [4] * 5,
        "audio_deviation": 0.1,
    },
    "aligner": {"n_components": 2},
}
OWN = {
    "align-tts": {f"training.{phase}_steps": 1 for phase in ("alignment", "decoder", "joint")},
    "wavegrad": {
        "data.clip_frames": 4,
        "training.spectral_weight": 1,
        "training.spectral_start": 2,
    },
}


@pytest.fixture
def folder(tmp_path):
    texts = ["A lazy cat.", "A cat sat.", "That hat.", "At last!"]
    for index in range(4):
        write_sound(tmp_path / f"corpus/wavs/{index}.wav", 0.5 + 0.11 * index)
    lines = "".join(f"{index}|{text}\n" for index, text in enumerate(texts))
    (tmp_path / "corpus/metadata.csv").write_text(lines)
    return tmp_path / "corpus"


def training(kind, folder, output, steps, init=None, **settings):
    opts = {} if init else {f"model.{key}": value for key, value in NETWORKS[kind].items()}
    opts |= {"data.batch_size": 2, "training.lr": 0.01, "training.warmup_steps": 0}
    opts |= OWN.get(kind, {}) | {"training.max_iteration": steps}
    opts |= {key.replace("__", "."): value for key, value in settings.items()}
    return train_arguments(kind, folder, output, opts, init)


@pytest.mark.parametrize(
    ("kind", "network"), [("waveflow", TINY), ("wavegrad", NETWORKS["wavegrad"])]
)
def test_recomputing_gives_the_same_gradients(kind, network):
    found = []
    for recompute in (False, True):
        settings = {"recompute": recompute, "spectral_weight": 1}
        config = config_class(kind)(data={"clip_frames": 4}, model=network, training=settings)
        found.append(gradients(randomized(kind, config), "cpu", None))
    np.testing.assert_allclose(*found, atol=1e-5 * np.abs(found[0]).max())


@pytest.mark.parametrize("kind", NETWORKS)
def test_resumed_equals_unbroken(cli, folder, tmp_path, kind):
    for name, steps in (("parts", 1), ("parts", 3), ("parts", 5), ("whole", 5)):
        result = cli(*training(kind, folder, tmp_path / name, steps))
        assert result.status == 0, result.err
    assert_same_weights(tmp_path / "parts", tmp_path / "whole")
    picture = "recording above generated" if kind == "wavegrad" else "alignment"
    assert len(logged(tmp_path / "whole", f"valid 1/{picture}", "image")) == 1


@pytest.mark.parametrize(
    ("kind", "tags"),
    [
        ("glow-tts", ["nll", "duration"]),
        ("align-tts", ["alignment", "mel", "duration"]),
        ("wavegrad", ["spectral"]),
        ("aligner", ["loss"]),
    ],
)
def test_each_loss_falls(cli, folder, tmp_path, kind, tags):
    settings = {"training__joint_steps": 99} if kind == "align-tts" else {}
    settings |= {"training__lr": 3e-3} if kind == "wavegrad" else {"training__guide_steps": 0}
    assert cli(*training(kind, folder, tmp_path, 30, **settings)).status == 0
    for tag in tags:
        values = [record.value for record in logged(tmp_path, f"train/{tag}")]
        assert np.mean(values[-6:]) < np.mean(values[:6]), tag


def test_each_phase_of_align_tts_moves_its_own_parts(cli, folder, tmp_path):
    moved, before = [], None
    for steps in range(1, 5):
        cli(*training("align-tts", folder, tmp_path, steps))
        weights = open_model(tmp_path).weights
        if before:
            moved.append({n.split(".")[0] for n, x in weights.items() if (x != before[n]).any()})
        before = weights
    decoding = {"decoder", "output", "duration_predictor"}
    assert moved == [
        decoding,
        decoding | {"embedding", "encoder", "mixture"},
        {"duration_predictor"},
    ]


@pytest.mark.parametrize("name", ["glow-tts", "glow-tts-speakers", "align-tts"])
def test_fine_tuning_for_new_speakers_starts_from_the_same_voice(cli, folder, tmp_path, name):
    (folder / "metadata.csv").write_text(
        "0|ann|Hi é.\n1|bob|Yes, you.\n2|ann|Oh.\n3|bob|No.", "utf-8"
    )
    settings = {"data__columns": "[id, speaker, text]", "training__lr": 1e-9}
    kind, init = name.removesuffix("-speakers"), REFERENCE / name
    result = cli(*training(kind, folder, tmp_path / "run", 1, init, **settings))
    assert result.status == 0, result.err
    old, new = (parakeet.load(x, engine="paddle") for x in (init, tmp_path / "run"))
    assert new.speakers[-2:] == ("ann", "bob")
    mels = [voice.infer(old.encode("Hello"), 0, noise_scale=0).mel for voice in (old, new)]
    np.testing.assert_allclose(*mels, atol=1e-3)
    assert kind != "align-tts" or logged(tmp_path / "run", "train/mel")


def test_a_coqui_wavegrad_is_fine_tuned_in_its_own_recipe(cli, folder, tmp_path):
    result = cli(*training("wavegrad", folder, tmp_path, 3, REFERENCE / "wavegrad-b"))
    assert result.status == 0, result.err
    assert (
        open_model(tmp_path).config.data.recipe
        == open_model(REFERENCE / "wavegrad-b").config.data.recipe
    )


@pytest.mark.parametrize("kind", NETWORKS)
def test_doctors_probe_gives_gradients(kind):
    found = gradients(randomized(kind, config_class(kind)(model=NETWORKS[kind])), "cpu", None)
    assert np.isfinite(found).all()
    assert found.any()


def test_two_processes(folder, tmp_path):
    result = run(*COMMAND, *training("align-tts", folder, tmp_path, 4), "--nprocs", 2)
    assert result.status == 0, result.err
    assert len(logged(tmp_path, "train/loss")) == 4


@pytest.mark.parametrize("kind", NETWORKS)
def test_the_example(tmp_path, kind):
    example = ROOT / "examples" / kind.replace("-", "_")
    config, defaults = (
        resolve_config(kind, example / "config.yaml", [], None, None),
        config_class(kind)(),
    )
    assert (config.data, config.model, config.training) == (
        defaults.data,
        defaults.model,
        defaults.training,
    )
    trained = run(
        *(
            sys.executable,
            example / "train.py",
            "--data",
            SPEECH.parent,
            "--output",
            tmp_path / "run",
        ),
        *(
            "--config",
            example / "config_small.yaml",
            "--opts",
            "training.max_iteration",
            2,
            "data.valid_size",
            1,
        ),
    )
    assert trained.status == 0, trained.err
    (tmp_path / "sample-02.txt").write_text("A parakeet can learn.")
    script, given, *flags = {
        "aligner": ("align.py", SPEECH.parent),
        "wavegrad": (
            "synthesize.py",
            SPEECH / "sample-02.flac",
            "--engine",
            "paddle",
            "--steps",
            2,
        ),
    }.get(kind, ("synthesize.py", tmp_path / "sample-02.txt", "--engine", "paddle"))
    made = run(
        sys.executable,
        example / script,
        "--input",
        given,
        "--output",
        tmp_path,
        "--checkpoint_path",
        tmp_path / "run",
        *flags,
    )
    assert made.status == 0, made.err
    if kind == "aligner":
        assert len(list(tmp_path.glob("*.TextGrid"))) == len(read_corpus(SPEECH.parent))
    else:
        assert soundfile.info(tmp_path / "sample-02.wav").frames > 0
