"""Runs a network: on Paddle's kernels, or compiled for this CPU."""
