"""WaveFlow's training objective."""

import math

from paddle import Tensor, nn


class WaveFlowLoss(nn.Layer):
    """Negative log-likelihood, in nats per sample, under a Gaussian prior of deviation `sigma`."""

    def __init__(self, sigma: float = 1.0) -> None:
        super().__init__()
        self.sigma = sigma

    def forward(self, z: Tensor, log_det: Tensor) -> Tensor:
        """z: [batch, samples]; log_det: [batch]"""
        energy = z.square().mean() / (2 * self.sigma**2)
        normaliser = math.log(self.sigma * math.sqrt(2 * math.pi))
        return energy + normaliser - log_det.mean() / z.shape[1]
