"""Runs a network: on Paddle's kernels, or compiled for this CPU."""

PRODUCER = "Parakeet"  # as an exported file names it
