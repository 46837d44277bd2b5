"""VITS: a conditional variational autoencoder for end-to-end speech (Kim, Kong and Son, 2021)."""
