"""The terms of VITS's objective (section 2)."""

import math

from paddle import Tensor

from parakeet.models.vits.scaffold import Verdict


def alignment_scores(z: Tensor, prior: Tensor) -> Tensor:
    """The log-density of each frame of z under each token's prior: [batch, tokens, frames]."""
    mean, log_scale = prior.transpose([0, 2, 1]).chunk(2, axis=2)
    precision = (-2 * log_scale).exp()
    constant = -0.5 * (math.log(2 * math.pi) + mean * mean * precision) - log_scale
    return constant.sum(axis=2, keepdim=True) + (mean * precision) @ z - 0.5 * precision @ (z * z)


def surprise(z: Tensor, mean: Tensor, log_scale: Tensor) -> Tensor:
    """A Gaussian's negative log-density, less its constant."""
    return log_scale + 0.5 * ((z - mean) * (-log_scale).exp()).square()


def kl_loss(z: Tensor, posterior_log_scale: Tensor, prior: Tensor, mask: Tensor) -> Tensor:
    """Equation 3, for each frame. z is the posterior's draw after the flow, which keeps volume."""
    divergence = surprise(z, *prior.chunk(2, axis=1)) - posterior_log_scale - 0.5
    return (divergence * mask).sum() / mask.sum()


def discriminator_loss(real: list[Verdict], generated: list[Verdict]) -> Tensor:
    """Equation 8."""
    pairs = zip(real, generated, strict=True)
    return sum((r[-1] - 1).square().mean() + g[-1].square().mean() for r, g in pairs)


def adversarial_loss(generated: list[Verdict]) -> Tensor:
    """Equation 9."""
    return sum((verdict[-1] - 1).square().mean() for verdict in generated)


def feature_loss(real: list[Verdict], generated: list[Verdict]) -> Tensor:
    """Equation 10, doubled as in HiFi-GAN."""
    pairs = (pair for both in zip(real, generated, strict=True) for pair in zip(*both, strict=True))
    return 2 * sum((r.detach() - g).abs().mean() for r, g in pairs)
