"""The terms of VITS's objective (section 2)."""

from paddle import Tensor

from parakeet.models.vits.scaffold import Verdict
from parakeet.modules.gaussian import surprise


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
