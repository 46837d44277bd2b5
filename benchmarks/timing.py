"""Times one job in this process. The peers' environments import it too, so it needs no library."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

RATE, HOP = 22050, 256
FRAMES_PER_TOKEN = 5
SHAPE = (32, 200, 800)  # for the alignment functions: batch, tokens, frames
BUDGET, MOST_RUNS = 3, 25  # timed runs go on for this many seconds, and number at least one


@dataclass(frozen=True)
class Work:
    run: Callable[[], object]
    seconds: float  # of the audio that it handles


def frames_in(seconds: float) -> int:
    return round(seconds * RATE / HOP)


def measure(work: Work) -> dict[str, float]:
    """The median time after one warm-up; `rtf` is that for each second of audio."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < BUDGET and len(times) <= MOST_RUNS):
        began = time.perf_counter()
        work.run()
        times.append(time.perf_counter() - began)
    median = statistics.median(times[1:])
    return {"time": median, "rtf": median / work.seconds}


def serve(jobs: Mapping[str, Callable[..., Work | dict[str, float]]]) -> None:
    """Does the job that the one argument describes, and prints its figures as the last line."""
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    options: dict[str, Any] = json.loads(sys.argv[1])
    made = jobs[options.pop("job")](**options)
    print("\n" + json.dumps(measure(made) if isinstance(made, Work) else made))
