"""Times AlignTTS or Glow-TTS from random ids to the mel, and prints a JSON line for each length."""

import argparse
import json
import statistics
import time

import numpy as np

import parakeet

FRAMES_PER_TOKEN = 5  # to choose the number of ids by; the model decides the true durations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="anything that parakeet.load opens")
    parser.add_argument("--seconds", type=float, nargs="+", default=[2, 10], help="of audio")
    parser.add_argument("--runs", type=int, default=9, help="timed runs after the first")
    for name in ("device", "engine", "precision"):
        parser.add_argument(f"--{name}", default="auto")
    args = parser.parse_args()

    voice = parakeet.load(args.model, args.device, args.engine, args.precision)
    frame_rate, rng = voice.recipe.sample_rate / voice.hop_length, np.random.default_rng(0)
    for seconds in args.seconds:
        ids = rng.integers(1, 30, round(seconds * frame_rate / FRAMES_PER_TOKEN))
        factors = []  # seconds of work for each second of audio
        for _ in range(args.runs + 1):
            began = time.perf_counter()
            mel = voice.infer(ids).mel
            factors.append((time.perf_counter() - began) * frame_rate / mel.shape[1])
        rtf, first = round(statistics.median(factors[1:]), 5), round(factors[0], 5)
        print(
            json.dumps({"engine": voice.engine, "seconds": seconds, "rtf": rtf, "first_rtf": first})
        )


if __name__ == "__main__":
    main()
