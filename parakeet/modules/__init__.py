"""Layers that belong to no one model."""
