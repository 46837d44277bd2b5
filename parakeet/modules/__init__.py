"""Layers that belong to no one model."""

LONGEST_TOKEN = 1000  # frames; a predicted duration is held to it
