"""Glow-TTS (Kim, Kim, Kong and Yoon, 2020): a flow from mels to a prior that the text sets."""
