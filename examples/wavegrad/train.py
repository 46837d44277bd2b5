"""Trains WaveGrad. The flags are those of `parakeet train wavegrad`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "wavegrad", *sys.argv[1:]]))
