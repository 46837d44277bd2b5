"""Diagonal Gaussians, given as [batch, 2 * channels, tokens]: the means, then the log-scales."""

import math

import paddle
from paddle import Tensor

from parakeet.alignment import expand

HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


def log_densities(z: Tensor, gaussians: Tensor) -> Tensor:
    """Of each frame of z [batch, channels, frames] under each token: [batch, tokens, frames]."""
    mean, log_scale = gaussians.transpose([0, 2, 1]).chunk(2, axis=2)
    precision = (-2 * log_scale).exp()
    constant = (-0.5 * mean * mean * precision - log_scale - HALF_LOG_TAU).sum(2, keepdim=True)
    weights = paddle.concat([mean * precision, -0.5 * precision, constant], axis=2)
    return weights @ paddle.concat([z, z * z, paddle.ones_like(z[:, :1])], axis=1)


def surprise(z: Tensor, mean: Tensor, log_scale: Tensor) -> Tensor:
    """The negative log-density, less `HALF_LOG_TAU`."""
    return log_scale + 0.5 * ((z - mean) * (-log_scale).exp()).square()


def draw_frames(gaussians: Tensor, durations: Tensor, noise_scale: float) -> Tensor:
    """A draw for each frame that a token lasts: [batch, channels, frames]."""
    mean, log_scale = expand(gaussians, durations).chunk(2, axis=1)
    return mean + noise_scale * log_scale.exp() * paddle.randn(mean.shape)
