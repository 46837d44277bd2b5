"""Trains VITS. The flags are those of `parakeet train vits`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "vits", *sys.argv[1:]]))
