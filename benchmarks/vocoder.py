"""Times a vocoder on random mels, and prints one JSON line for each length."""

import argparse
import json
import resource
import statistics
import time

import numpy as np

import parakeet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="anything that parakeet.load opens")
    parser.add_argument("--seconds", type=float, nargs="+", default=[1, 5, 30], help="of audio")
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the first")
    parser.add_argument("--steps", type=int, help="of a WaveGrad")
    for name in ("device", "engine", "precision"):
        parser.add_argument(f"--{name}", default="auto")
    args = parser.parse_args()

    began = time.perf_counter()
    vocoder = parakeet.load(args.model, args.device, args.engine, args.precision)
    print(json.dumps({"engine": vocoder.engine, "load_s": round(time.perf_counter() - began, 2)}))
    for seconds in args.seconds:
        frames = round(seconds * vocoder.sample_rate / vocoder.hop_length)
        logs = np.random.default_rng(0).normal(-5, 1, (vocoder.recipe.n_mels, frames))
        mel = vocoder.recipe.from_natural(logs)
        factors = []  # seconds of work for each second of audio
        for _ in range(args.runs + 1):
            began = time.perf_counter()
            audio = vocoder.vocode(mel, steps=args.steps)
            factors.append((time.perf_counter() - began) * vocoder.sample_rate / len(audio))
        result = {
            "seconds": seconds,
            "rtf": round(statistics.median(factors[1:]), 4),
            "first_rtf": round(factors[0], 4),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
