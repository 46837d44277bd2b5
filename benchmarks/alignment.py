"""Times the alignment functions on random input, and prints one JSON line for each."""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Callable

from parakeet.engine.devices import choose_device, import_paddle, start_paddle, usable_cores

CHANNELS = 192


def jobs(batch: int, tokens: int, frames: int) -> dict[str, Callable[[], object]]:
    paddle = import_paddle()
    from parakeet.alignment import expand, forward_sum, generate_path, search_durations

    mask = paddle.ones([batch, tokens, frames])
    durations = paddle.full([batch, tokens], float(frames // tokens))
    scores, features = paddle.randn(mask.shape), paddle.randn([batch, CHANNELS, tokens])
    scores.stop_gradient = False
    lengths = [paddle.full([batch], length, "int64") for length in (tokens, frames)]
    return {
        "maximum-path": lambda: search_durations(scores, *lengths),
        "generate-path": lambda: generate_path(durations, mask),
        "expand": lambda: expand(features, durations),
        "forward-sum": lambda: paddle.grad(forward_sum(scores, *lengths).sum(), scores),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="names as printed; all by default")
    parser.add_argument(
        "--shape", type=int, nargs=3, default=[32, 200, 800], help="batch, tokens, frames"
    )
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the first")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    device = choose_device(args.device)
    start_paddle(device, usable_cores())
    known = jobs(*args.shape)
    if not set(args.jobs) <= set(known):
        parser.error(f"the jobs are {', '.join(known)}")
    for name in args.jobs or known:
        times = []
        for _ in range(args.runs + 1):
            began = time.perf_counter()
            known[name]()
            if device != "cpu":
                import_paddle().device.synchronize()
            times.append(time.perf_counter() - began)
        result = {
            "job": name,
            "shape": args.shape,
            "device": device,
            "seconds": round(statistics.median(times[1:]), 6),
            "first_seconds": round(times[0], 6),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
