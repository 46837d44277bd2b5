import logging

import pytest
from hypothesis import settings

from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.cli.main import main
from parakeet.engine.devices import import_paddle
from tests.support import Result, tiny_model, write_corpus
from tests.voices import tiny_voice

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.register_profile("long", deadline=None, max_examples=3000, database=None)
settings.load_profile("quick")
import_paddle().set_device("cpu")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARAKEET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    yield run
    log = logging.getLogger("parakeet")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    write_checkpoint(path, Checkpoint(tiny_model()))
    return path


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def voice_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("voice") / "tiny.safetensors"
    write_checkpoint(path, Checkpoint(tiny_voice()))
    return path
