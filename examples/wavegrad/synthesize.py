"""Synthesizes with WaveGrad. Other flags, such as --device and --seed, go to `parakeet vocode`."""

import sys

from parakeet.cli.scripts import vocode_script

if __name__ == "__main__":
    sys.exit(vocode_script(__doc__, "wavegrad-mini"))
