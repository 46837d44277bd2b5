"""A mixture of Gaussians for each state of each phone."""

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Assign, Constant

from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.aligner.tokens import FIRST_PHONE, SILENCE
from parakeet.modules.gaussian import log_densities

LEAST_SCALE = 0.05  # digital silence would otherwise have unbounded likelihood
QUIET = -3.0  # the first cepstrum of silence, to start from


class PhoneMixtures(nn.Layer):
    def __init__(self, config: AlignerConfig | None = None) -> None:
        super().__init__()
        model = (config or AlignerConfig()).model
        width, self.n_components = 3 * model.n_cepstra, model.n_components
        shape = [FIRST_PHONE + len(model.phones), model.n_states, model.n_components, width]
        self.n_rows = shape[0] * shape[1]
        mean = 0.1 * paddle.randn(shape)
        mean[SILENCE, :, :, 0] = QUIET
        self.mean = self.create_parameter(shape, default_initializer=Assign(mean))
        self.log_scale = self.create_parameter(shape, default_initializer=Constant(0.0))
        self.logits = self.create_parameter(shape[:3], default_initializer=Constant(0.0))
        # What each feature tells of the later ones. Taking it out keeps volume, and suits the
        # diagonal covariances.
        self.regression = self.create_parameter([width, width], default_initializer=Constant(0.0))
        self.below = np.tri(width, k=-1, dtype=np.float32) / width**0.5

    def forward(self, features: Tensor) -> Tensor:
        """[batch, 3 * n_cepstra, frames] -> log-densities [batch, phones * n_states, frames]"""
        x = features - (self.regression * paddle.assign(self.below)) @ features
        log_scale = (self.log_scale.exp() + LEAST_SCALE).log()
        gaussians = paddle.concat([self.mean, log_scale], axis=3).flatten(0, 2).transpose([1, 0])
        weights = F.log_softmax(self.logits).reshape([-1, 1])
        parts = log_densities(x, gaussians.unsqueeze(0)) + weights
        parts = parts.reshape([0, self.n_rows, self.n_components, -1])
        # The likeliest component stands for the sum, which would cost an exponential for each.
        return parts.max(axis=2)
