"""Times a voice on sentences, and prints one JSON line."""

import argparse
import json
import resource
import statistics
import time
from pathlib import Path

import parakeet

SENTENCES = Path(__file__).parents[1] / "examples/sample_corpus/metadata.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="any voice that parakeet.load opens")
    parser.add_argument("--text", help="is repeated; without it, 13 sentences are each said once")
    parser.add_argument("--runs", type=int, default=5, help="of --text, after one warm-up")
    for name in ("device", "engine", "precision"):
        parser.add_argument(f"--{name}", default="auto")
    args = parser.parse_args()
    lines = SENTENCES.read_text().splitlines()
    texts = [args.text] * (args.runs + 1) if args.text else [x.split("|")[1] for x in lines]

    began = time.perf_counter()
    voice = parakeet.load(args.model, args.device, args.engine, args.precision)
    loading = time.perf_counter() - began
    factors, waits = [], []
    for text in texts:
        began = time.perf_counter()
        audio = voice.say(text, duration_noise_scale=0).audio
        factors.append((time.perf_counter() - began) * voice.sample_rate / len(audio))
    for text in texts:
        began, samples = time.perf_counter(), 0
        for chunk in voice.stream(text, duration_noise_scale=0):
            if (samples := samples + len(chunk.audio)) >= 0.2 * voice.sample_rate:
                break
        waits.append(time.perf_counter() - began)
    result = {
        "engine": voice.engine,
        "load_s": round(loading, 2),
        "rtf": round(statistics.median(factors[1:]), 5),  # seconds of work for each of audio
        "first_rtf": round(factors[0], 5),
        "first_sound_s": round(statistics.median(waits[1:]), 4),  # until 0.2 s of audio is there
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
