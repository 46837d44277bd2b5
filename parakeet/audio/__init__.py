"""Audio files, mel recipes and Griffin-Lim, in NumPy."""
