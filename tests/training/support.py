import contextlib
import subprocess
import time

import numpy as np
from visualdl import LogReader

from parakeet.checkpoints.sources import open_model
from tests.support import COMMAND


def logged(run, tag, component="scalar"):
    """What VisualDL's own reader finds."""
    (file,) = run.glob("vdlrecords*")
    return LogReader(file_path=str(file)).get_data(component, tag)


def assert_same_weights(run, other, atol=0):
    ours, theirs = open_model(run).weights, open_model(other).weights
    for name, weight in theirs.items():
        np.testing.assert_allclose(ours[name], weight, rtol=0, atol=atol, err_msg=name)


@contextlib.contextmanager
def running(arguments, until):
    """A command in a process of its own, from the moment that `until()` holds."""
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 120
            while not until():
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.005)
            yield process
        finally:
            process.kill()
