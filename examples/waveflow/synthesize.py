"""Synthesizes with WaveFlow. Other flags, such as --device and --seed, go to `parakeet vocode`."""

import argparse
import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, help="a .npy mel, audio, or a folder of them")
    parser.add_argument("--output", required=True, help="a folder that gets <stem>.wav")
    parser.add_argument("--checkpoint_path", default="waveflow-mini", help="a name, file or run")
    args, others = parser.parse_known_args()
    flags = [f"--output={args.output}", f"--model={args.checkpoint_path}", *others]
    sys.exit(main(["vocode", *flags, "--", args.input]))
