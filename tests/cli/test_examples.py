import json
import re
import sys

import pytest
import soundfile

from parakeet.checkpoints.sources import open_model
from parakeet.models import WaveFlowConfig
from parakeet.training.settings import resolve_config
from tests.support import COMMAND, REFERENCE, ROOT, SPEECH, needs_compiler, run

EXAMPLE = ROOT / "examples/waveflow"


def test_the_example_trains_and_synthesizes(tmp_path):
    opts = "training.max_iteration 2 training.spectral_start 1 data.valid_size 1 data.batch_size 1"
    trained = run(
        *(sys.executable, EXAMPLE / "train.py", "--data", SPEECH.parent, "--output", tmp_path),
        *("--config", EXAMPLE / "config_small.yaml", "--opts", *opts.split()),
    )
    assert trained.status == 0, trained.err
    made = run(
        *(sys.executable, EXAMPLE / "synthesize.py", "--input", SPEECH / "sample-02.flac"),
        *("--output", tmp_path / "audio", "--checkpoint_path", tmp_path / "checkpoints/step-2"),
        *("--device", "cpu", "--engine", "paddle"),
    )
    assert made.status == 0, made.err
    assert soundfile.info(tmp_path / "audio/sample-02.wav").duration > 3


def test_the_configs_are_the_defaults_and_the_bundled_network():
    assert resolve_config("waveflow", EXAMPLE / "config.yaml", [], None, None) == WaveFlowConfig()
    small = resolve_config("waveflow", EXAMPLE / "config_small.yaml", [], None, None)
    mini = open_model("waveflow-mini")
    assert small.model == mini.config.model
    assert resolve_config("waveflow", EXAMPLE / "config_mini.yaml", [], mini, None) == mini.config


def test_the_other_bundled_models_have_their_examples_recipes():
    recipe = resolve_config(
        "wavegrad", ROOT / "examples/wavegrad/config_small.yaml", [], None, None
    )
    mini = open_model("wavegrad-mini").config
    assert len(mini.synthesis.betas) == 6
    assert recipe.model_copy(update={"synthesis": mini.synthesis}) == mini
    bundled = open_model("aligner-en").config
    phones = ["model.phones", json.dumps(bundled.model.phones)]
    assert (
        resolve_config("aligner", ROOT / "examples/aligner/config.yaml", phones, None, None)
        == bundled
    )


def test_the_readmes_python_runs(tmp_path, voice_file):
    (tmp_path / "en_US-ljspeech-medium.safetensors").symlink_to(voice_file)  # spares a download
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    result = run(sys.executable, "-c", code, cwd=tmp_path)
    assert result.status == 0, result.err
    assert soundfile.info(tmp_path / "hello.wav").duration > 1
    assert soundfile.info(tmp_path / "copy.wav").duration > 3


@pytest.mark.parametrize(
    "page", ["python", "alignment", "text", pytest.param("export", marks=needs_compiler)]
)
def test_the_manuals_python_runs(cli, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    if page == "export":
        assert cli("export", REFERENCE / "waveflow", "-o", "waveflow.onnx").status == 0
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)
    assert snippets
    exec("\n".join(snippets), {})


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [title.lower().replace(" ", "-") for title in titles], (page, anchor)


def test_help_imports_nothing_heavy():
    result = run(sys.executable, "-X", "importtime", *COMMAND[1:], "--help")
    assert "vocode" in result.out
    assert not re.search(r"\| +(numpy|paddle|pydantic)$", result.err, re.M)


@needs_compiler
def test_doctor(cli):
    result = cli("doctor")
    assert result.status == 0, result.out
    assert "ok     waveflow-mini synthesis" in result.out
