"""The `parakeet` command."""
