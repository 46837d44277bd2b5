"""Installs the peers apart from the project's environment, and runs jobs and commands."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import psutil

from parakeet.engine.devices import mkl_kernels, usable_cores

HERE = Path(__file__).parent
# Each list is one `pip install`. Without its dependencies, PaddleSpeech leaves Paddle 3 alone.
REQUIREMENTS = {
    "paddle": [
        ["{paddle}==3.3.1", "setuptools", "piper-tts==1.8.0", "librosa", "pocketsphinx"],
        ["--no-deps", "paddlespeech==1.5.0"],
    ],
    "torch": [
        ["torch==2.13.0", "coqui-tts==0.28.0", "transformers<5", "six"],
        ["--no-deps", "torchaudio", "torchcodec"],
    ],
}

Figures = dict[str, float]


class Bench:
    def __init__(self, device: str, peers: Path) -> None:
        self.device, self.peers = device, peers

    def python(self, environment: str) -> Path:
        folder = self.peers / environment
        if not (done := folder / "installed").exists():
            print(f"installing peers in {folder}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            paddle = "paddlepaddle" if self.device == "cpu" else "paddlepaddle-gpu"
            for words in REQUIREMENTS[environment]:
                pip = [folder / "bin/python", "-m", "pip", "install", "--quiet"]
                subprocess.run([*pip, *(word.format(paddle=paddle) for word in words)], check=True)
            done.touch()
        return folder / "bin/python"

    def ours(self, job: str, **options: Any) -> Figures:
        return self._job([sys.executable, HERE / "ours.py"], job, options, {})

    def peer(self, environment: str, job: str, **options: Any) -> Figures:
        """A peer on Paddle gets every core, and the same kernels of MKL as Parakeet."""
        cpuinfo, variables = Path("/proc/cpuinfo"), {}
        if job.startswith("waveflow"):
            variables = {"OMP_NUM_THREADS": str(usable_cores())}
            if cpuinfo.exists() and (kernels := mkl_kernels(cpuinfo.read_text())):
                variables["MKL_DEBUG_CPU_TYPE"] = kernels
        return self._job([self.python(environment), HERE / "peers.py"], job, options, variables)

    def _job(self, script: list[Any], job: str, options: Any, variables: dict[str, str]) -> Figures:
        request = json.dumps({"job": job, "device": self.device} | options, default=str)
        whole, said = command(*script, request, **variables)
        return whole | json.loads(said.splitlines()[-1])


def command(*words: object, **variables: str) -> tuple[Figures, str]:
    """The wall time, the peak memory of the process with its children, and its output."""
    variables |= {"ORT_DISABLE_TELEMETRY": "1"}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, words)), stdout=out, stderr=err, env=os.environ | variables
        )
        with ThreadPoolExecutor(1) as pool:
            ending = pool.submit(os.waitpid, process.pid, 0)
            while not wait([ending], 0.05).done:
                peak = max(peak, _resident(process))
        status = ending.result()[1]
        figures = {"wall": time.perf_counter() - began, "peak_mb": peak / 2**20}
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, words)):.300} failed:\n{err.read()[-3000:]}")
        return figures, out.read()


def _resident(process: psutil.Process) -> int:
    try:
        return sum(x.memory_info().rss for x in (process, *process.children(recursive=True)))
    except psutil.Error:  # one has just ended
        return 0
