"""Speaks a text file with VITS. Other flags, such as --device, go to `parakeet say`."""

import sys

from parakeet.cli.scripts import say_script

if __name__ == "__main__":
    sys.exit(say_script(__doc__, "en_US-ljspeech-medium"))
