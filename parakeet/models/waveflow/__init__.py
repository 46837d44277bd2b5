"""WaveFlow: A Compact Flow-based Model for Raw Audio (Ping, Peng, Zhao and Song, 2020)."""
