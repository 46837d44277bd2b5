"""A forced aligner: mixture densities of phones, trained over all monotonic paths."""
