import os
import sys

import pytest

from tests.support import ROOT, run

SHOW = """
import runpy, setuptools
setuptools.setup = lambda **keys: print(*keys["install_requires"], sep="\\n")
runpy.run_path("setup.py")
"""


@pytest.mark.parametrize(("choice", "build"), [("", "paddlepaddle"), ("gpu", "paddlepaddle-gpu")])
def test_exactly_one_paddle_is_required(choice, build):
    pytest.importorskip("setuptools")
    listed = run(sys.executable, "-c", SHOW, cwd=ROOT, env=os.environ | {"PARAKEET_PADDLE": choice})
    names = [line.split(">")[0] for line in listed.out.splitlines()]
    assert [name for name in names if name.startswith("paddlepaddle")] == [build]
