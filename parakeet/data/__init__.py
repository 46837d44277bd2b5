"""Corpora, the feature cache and batches."""
