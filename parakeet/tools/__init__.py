"""The commands that draw on both training and synthesis: align, check, evaluate, tune, doctor."""
