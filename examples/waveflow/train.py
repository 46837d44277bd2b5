"""Trains WaveFlow. The flags are those of `parakeet train waveflow`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "waveflow", *sys.argv[1:]]))
