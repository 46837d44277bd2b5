"""Trains the aligner. The flags are those of `parakeet train aligner`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "aligner", *sys.argv[1:]]))
