"""Our checkpoint format, the catalogue, and importers for other projects' files."""
