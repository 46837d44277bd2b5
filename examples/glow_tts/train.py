"""Trains Glow-TTS. The flags are those of `parakeet train glow-tts`; see --help."""

import sys

from parakeet.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", "glow-tts", *sys.argv[1:]]))
