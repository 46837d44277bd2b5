"""From typed text to a voice's ids: words, phonemes, symbol tables and sentences."""
