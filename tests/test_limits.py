"""Past a limit comes a quick refusal, with the memory capped so that a slip cannot hurt."""

import json
import resource
import sys
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import soundfile

from parakeet.checkpoints import sources
from tests.support import COMMAND, SPEECH, run, training

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
CAP = 3 * 2**30


def refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    result = run(*COMMAND, *arguments, preexec_fn=cap)
    assert result.status == 1
    assert "Traceback" not in result.err
    return result.err


def sparse(path, size):
    with path.open("ab") as file:
        file.truncate(size)
    return path


def test_text(voice_file, tmp_path):
    (tmp_path / "a.txt").write_text("word " * 2_000_001)
    flags = ["-o", tmp_path / "a.wav", "--model", voice_file, "--engine", "paddle"]
    assert "over 10,000,000 characters" in refusal("say", "--file", tmp_path / "a.txt", *flags)
    assert "over 500,000,000" in refusal("say", "--file", sparse(tmp_path / "b.txt", 2**34), *flags)


def test_clips_and_mels(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(5 * 3600 * 1000, np.int16), 1000)
    np.lib.format.open_memmap(tmp_path / "b.npy", "w+", np.float32, (80, 10**8))
    for name in ("a.flac", "b.npy"):
        flags = ["-o", tmp_path / "out", "--model", "griffin-lim"]
        assert "longer than 4 hours" in refusal("vocode", tmp_path / name, *flags)


def test_a_book_for_one_clip(tmp_path):
    (tmp_path / "a.flac").write_bytes((SPEECH / "sample-01.flac").read_bytes())
    (tmp_path / "a.txt").write_text("word " * 500_000)
    assert "is this its text" in refusal("align", "--data", tmp_path, "-o", tmp_path / "out")


@pytest.mark.parametrize(
    ("channels", "words"), [(20_000, "and needs over"), (10**9, "past the limit")]
)
def test_a_header_cannot_ask_for_more_than_its_file_holds(checkpoint, tmp_path, channels, words):
    with safetensors.safe_open(checkpoint, "numpy") as file:
        metadata = file.metadata()
    config = json.loads(metadata["config"])
    config["model"]["channels"] = channels
    metadata["config"] = json.dumps(config)
    path = tmp_path / "big.safetensors"
    safetensors.numpy.save_file(safetensors.numpy.load_file(checkpoint), path, metadata)
    assert words in refusal("vocode", SPEECH / "sample-01.flac", "-o", tmp_path, "--model", path)


def test_a_network_to_train(corpus, tmp_path):
    assert "1,000,000,000 parameters" in refusal(
        *training(corpus, tmp_path, 1, model__channels=20_000)
    )


def test_model_files_and_archives(tmp_path):
    def converting(path):
        return refusal("convert", path, "-o", tmp_path / "out.safetensors")

    assert "larger than 16 GiB" in converting(sparse(tmp_path / "a.pth", 17 * 2**30))
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(sources.MAX_ARCHIVE_FILES + 1):
            archive.writestr(str(number), "")
    assert "more than 10,000 files" in converting(tmp_path / "many.zip")
