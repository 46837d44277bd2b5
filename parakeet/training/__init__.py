"""The one training loop, each model's task, and VisualDL."""
