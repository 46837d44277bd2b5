"""Speaks a text file with VITS. Other flags, such as --device and --speed, go to `parakeet say`."""

import argparse
import sys
from pathlib import Path

from parakeet.audio.files import is_foreign_audio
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
    if is_foreign_audio(wav):  # a corpus keeps a.wav beside a.txt
        sys.exit(f"error: {wav} is not Parakeet's output, and would be overwritten")
    flags = [f"--file={args.input}", f"--output={wav}", f"--model={args.checkpoint_path}"]
    sys.exit(main(["say", *flags, *others]))
