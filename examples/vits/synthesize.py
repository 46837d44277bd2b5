"""Speaks a text file with VITS. Other flags, such as --device and --speed, go to `parakeet say`."""

import argparse
import sys
from pathlib import Path

from parakeet.cli.main import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, required=True, help="a UTF-8 text file")
    parser.add_argument("--output", type=Path, required=True, help="a folder that gets <stem>.wav")
    parser.add_argument(
        "--checkpoint_path", default="en_US-ljspeech-medium", help="name, file or run"
    )
    args, others = parser.parse_known_args()
    wav = args.output / f"{args.input.stem}.wav"
    flags = [f"--file={args.input}", f"--output={wav}", f"--model={args.checkpoint_path}"]
    sys.exit(main(["say", *flags, *others]))
