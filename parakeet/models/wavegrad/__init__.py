"""WaveGrad (Chen et al., 2021): a vocoder that takes noise out of a waveform, step by step."""
