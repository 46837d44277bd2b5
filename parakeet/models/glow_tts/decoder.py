"""The invertible decoder (section 3.3 and appendix A.1)."""

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Assign, Constant, Orthogonal

from parakeet.models.glow_tts.config import GlowTTSConfig
from parakeet.modules.conv import Conv, NormedConv, convolve
from parakeet.modules.wavenet import WaveNet


class ActNorm(nn.Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shift = self.create_parameter([channels, 1], default_initializer=Constant(0.0))
        self.log_scale = self.create_parameter([channels, 1], default_initializer=Constant(0.0))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Also gives the log-determinant of one step."""
        return x * self.log_scale.exp() + self.shift, self.log_scale.sum()

    def inverse(self, z: Tensor) -> Tensor:
        return (z - self.shift) * (-self.log_scale).exp()


class Mixing(nn.Layer):
    """An invertible 1 x 1 convolution over small groups, which take from both halves alike."""

    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        self.size, self.groups = size, channels // size
        self.weight = self.create_parameter([size, size], default_initializer=Orthogonal())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        with paddle.amp.auto_cast(enable=False):
            log_det = self._inverse_and_determinant()[1].abs().log()
            return self._mix(x, self.weight), self.groups * log_det

    def inverse(self, z: Tensor) -> Tensor:
        return self._mix(z, self._inverse_and_determinant()[0])

    def _mix(self, x: Tensor, matrix: Tensor) -> Tensor:
        """As one sparse kernel over all channels, which saves regrouping them."""
        half, channels = self.size // 2, self.size * self.groups
        same_group = _identity(self.groups).reshape([1, self.groups, 1, 1, self.groups, 1])
        kernel = matrix.reshape([2, 1, half, 2, 1, half]) * same_group
        return convolve(x, kernel.reshape([channels, channels, 1]), None)

    def _inverse_and_determinant(self) -> tuple[Tensor, Tensor]:
        """By Faddeev and LeVerrier's recurrence, since ONNX has neither; the sign is left open."""
        adjugate = identity = _identity(self.size)
        for order in range(1, self.size + 1):
            product = self.weight @ adjugate
            coefficient = (product * identity).sum() / order
            if order < self.size:
                adjugate = product - coefficient * identity
        inverse = adjugate / coefficient
        return inverse @ (2 * identity - self.weight @ inverse), coefficient  # one Newton step


def _identity(size: int) -> Tensor:
    return paddle.assign(np.eye(size, dtype=np.float32))


class Coupling(nn.Layer):
    """Scales and shifts the second half of the channels, by what the first half holds."""

    def __init__(self, channels: int, config: GlowTTSConfig) -> None:
        super().__init__()
        model = config.model
        self.sigmoid_scale = model.sigmoid_scale
        self.pre = NormedConv(channels // 2, model.flow_channels)
        shape = (model.flow_layers, model.flow_kernel_size, model.flow_dilation_rate)
        self.wavenet = WaveNet(
            model.flow_channels, *shape, model.speaker_channels, config.training.flow_dropout
        )
        self.post = Conv(model.flow_channels, channels, zero=True)

    def forward(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> tuple[Tensor, Tensor]:
        kept, moved = x.chunk(2, axis=1)
        shift, log_scale = self._affine(kept, mask, speaker)
        z = paddle.concat([kept, moved * log_scale.exp() + shift], axis=1)
        return z, (log_scale * mask).sum([1, 2])

    def inverse(self, z: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        kept, moved = z.chunk(2, axis=1)
        shift, log_scale = self._affine(kept, mask, speaker)
        return paddle.concat([kept, (moved - shift) * (-log_scale).exp()], axis=1)

    def _affine(self, kept: Tensor, mask: Tensor, speaker: Tensor | None) -> tuple[Tensor, Tensor]:
        hidden = self.wavenet(self.pre(kept) * mask, mask, speaker)
        shift, log_scale = (half.astype("float32") for half in self.post.halves(hidden))
        if self.sigmoid_scale:
            log_scale = (F.sigmoid(log_scale + 2) + 1e-6).log()
        return shift, log_scale


class Block(nn.Layer):
    def __init__(self, channels: int, config: GlowTTSConfig) -> None:
        super().__init__()
        self.norm = ActNorm(channels)
        self.mixing = Mixing(channels, config.model.n_split)
        self.coupling = Coupling(channels, config)


class Decoder(nn.LayerList):
    """Mels and latents are [batch, n_mels, frames], with a multiple of `n_squeeze` frames."""

    def __init__(self, config: GlowTTSConfig) -> None:
        channels = config.data.n_mels * config.model.n_squeeze
        super().__init__([Block(channels, config) for _ in range(config.model.n_flows)])
        self.n_mels, self.n_squeeze = config.data.n_mels, config.model.n_squeeze
        # The paper standardises by its first batch. The recipe tells as much, in every process.
        mean, deviation = (np.tile(x, (self.n_squeeze, 1)) for x in config.data.standard)
        Assign(-mean / deviation)(self[0].norm.shift)
        Assign(-np.log(deviation))(self[0].norm.log_scale)

    def forward(self, mel: Tensor, mask: Tensor, speaker: Tensor | None) -> tuple[Tensor, Tensor]:
        """Returns the latent, and each item's log-determinant."""
        x, kept = self._squeeze(mel), self._steps(mask)
        steps, log_det = kept.sum([1, 2]), 0
        for block in self:
            x, of_norm = block.norm(x)
            x, of_mixing = block.mixing(x)
            x, of_coupling = block.coupling(x * kept, kept, speaker)
            log_det = log_det + (of_norm + of_mixing) * steps + of_coupling
        return self._unsqueeze(x * kept), log_det

    def inverse(self, z: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        x, kept = self._squeeze(z), self._steps(mask)
        for block in list(self)[::-1]:
            x = block.norm.inverse(block.mixing.inverse(block.coupling.inverse(x, kept, speaker)))
        return self._unsqueeze(x * kept)

    def _steps(self, mask: Tensor) -> Tensor:
        return mask.reshape([0, 1, -1, self.n_squeeze])[:, :, :, -1]

    def _squeeze(self, x: Tensor) -> Tensor:
        steps = x.transpose([0, 2, 1]).reshape([0, -1, self.n_squeeze * self.n_mels])
        return steps.transpose([0, 2, 1])

    def _unsqueeze(self, x: Tensor) -> Tensor:
        return x.transpose([0, 2, 1]).reshape([0, -1, self.n_mels]).transpose([0, 2, 1])
