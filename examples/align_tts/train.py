"""Trains AlignTTS. The flags are those of `parakeet train align-tts`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "align-tts", *sys.argv[1:]]))
