"""AlignTTS (Zeng et al., 2020): a feed-forward transformer that finds its own durations."""
