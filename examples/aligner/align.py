"""Aligns a corpus. Other flags, such as --device and --language, go to `parakeet align`."""

import sys

from parakeet.cli.scripts import align_script

if __name__ == "__main__":
    sys.exit(align_script(__doc__))
