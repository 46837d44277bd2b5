"""The parts of VITS that speak: text encoder, duration predictor, flow and decoder."""

import paddle
from paddle import Tensor, nn
from paddle.nn.initializer import Normal

from parakeet.models.vits.config import NetworkConfig, VITSConfig
from parakeet.models.vits.decoder import Decoder
from parakeet.models.vits.durations import StochasticDurationPredictor
from parakeet.modules import sentence
from parakeet.modules.conv import Conv
from parakeet.modules.duration import DurationPredictor
from parakeet.modules.transformer import TransformerLayer
from parakeet.modules.wavenet import WaveNet

RELATIVE_WINDOW = 4


class TextEncoder(nn.Layer):
    def __init__(self, config: NetworkConfig, dropout: float) -> None:
        super().__init__()
        channels = config.channels
        self.scale = channels**0.5
        start = Normal(std=1 / self.scale)
        self.embedding = nn.Embedding(config.n_symbols, channels, weight_attr=start)
        shape = (config.encoder_conv_channels, config.encoder_heads, config.encoder_kernel_size)
        self.layers = nn.LayerList(
            TransformerLayer(channels, *shape, RELATIVE_WINDOW, dropout)
            for _ in range(config.encoder_layers)
        )
        self.proj = Conv(channels, 2 * config.latent_channels)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the hidden text, and the prior: its means, then its log-scales, as channels."""
        kept = mask.transpose([0, 2, 1])
        x = self.embedding(ids) * self.scale * kept
        for layer in self.layers:
            x = layer(x, kept)
        x = x.transpose([0, 2, 1])
        return x, self.proj(x).astype("float32") * mask


class Coupling(nn.Layer):
    """Gives the shift for one half of the channels from the other. It keeps volume."""

    def __init__(self, config: NetworkConfig, mirrored: bool) -> None:
        super().__init__()
        self.mirrored = mirrored
        self.pre = Conv(config.latent_channels // 2, config.channels)
        shape = (config.flow_layers, config.flow_kernel_size, config.flow_dilation_rate)
        self.wavenet = WaveNet(config.channels, *shape, config.speaker_channels)
        self.post = Conv(config.channels, config.latent_channels // 2, zero=True)

    def forward(self, half: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        pre, post, bias = self.pre.weight, self.post.weight, self.post.bias
        if self.mirrored:
            pre, post, bias = pre.flip(1), post.flip(0), bias.flip(0)
        return self.wavenet.between(half, mask, speaker, (pre, self.pre.bias), (post, bias))


class Flow(nn.LayerList):
    """From the decoder's latent to the prior's space.

    The paper's code reverses the channels after each coupling. Here they stay where they are, and
    every other coupling mirrors its weights instead.
    """

    def forward(self, z: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        z = _couple(z, list(self), 1, mask, speaker)
        return z.flip(1) if len(self) % 2 else z

    def inverse(self, z: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        return _couple(z.flip(1) if len(self) % 2 else z, list(self)[::-1], -1, mask, speaker)


def _couple(
    z: Tensor, couplings: list[Coupling], sign: int, mask: Tensor, speaker: Tensor | None
) -> Tensor:
    halves = z.chunk(2, axis=1)
    for coupling in couplings:
        kept = int(coupling.mirrored)
        halves[1 - kept] = halves[1 - kept] + sign * coupling(halves[kept], mask, speaker)
    return paddle.concat(halves, axis=1)


class VITS(nn.Layer):
    """Synthesis is `encode`, a draw from the prior over the predicted frames, `latent`, `decode`.

    Masks are [batch, 1, time]. A speaker is [batch, speaker_channels, 1], or None for a model
    that has only one.
    """

    def __init__(self, config: VITSConfig | None = None) -> None:
        super().__init__()
        config = config or VITSConfig()
        model, training = config.model, config.training
        self.stochastic, self.by_speaker = model.stochastic_durations, model.durations_by_speaker
        if model.speakers:
            self.speakers = nn.Embedding(
                len(model.speakers), model.speaker_channels, weight_attr=Normal()
            )
        self.text_encoder = TextEncoder(model, training.encoder_dropout)
        predictor = StochasticDurationPredictor if self.stochastic else DurationPredictor
        self.duration_predictor = predictor(
            model.channels,
            model.duration_channels,
            training.duration_dropout,
            model.speaker_channels * self.by_speaker,
        )
        self.flow = Flow([Coupling(model, mirrored=i % 2 == 1) for i in range(model.n_flows)])
        self.decoder = Decoder(model)

    def encode(
        self, ids: Tensor, mask: Tensor, noise: Tensor, speaker: Tensor | None = None
    ) -> Tensor:
        """ids: [batch, tokens]; noise, for the durations: [batch, 2, tokens].

        Returns [batch, 2 * latent_channels + 1, tokens]: means, log-scales and the log-duration.
        """
        hidden, prior = self.text_encoder(ids, mask)
        inputs = (hidden, mask, speaker if self.by_speaker else None)
        log_durations = self.duration_predictor(*inputs, *[noise] * self.stochastic)
        return paddle.concat([prior, log_durations.astype("float32")], axis=1)

    def latent(self, drawn: Tensor, mask: Tensor, speaker: Tensor | None = None) -> Tensor:
        """A draw from the prior -> the decoder's input, both [batch, latent_channels, frames]."""
        return self.flow.inverse(drawn, mask, speaker)

    def decode(self, z: Tensor, speaker: Tensor | None = None) -> Tensor:
        """[batch, latent_channels, frames] -> [batch, frames * hop]"""
        return self.decoder(z, speaker)

    def synthesize(
        self, ids: Tensor, count: Tensor, scales: Tensor, speaker: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """One sentence's audio and durations, from the inputs in `modules.sentence`."""
        mask, speaker = sentence.token_mask(ids, count), sentence.speaker_vector(self, speaker)
        # Shaped by the ids, as paddle2onnx crashes on a shape that comes from the mask.
        noise = scales[2] * sentence.noise_like(paddle.stack([ids, ids], axis=1))
        encoded = self.encode(ids, mask, noise, speaker)
        prior, durations = sentence.frames_of(encoded, mask, scales[1], paddle.exp, paddle.ceil)
        drawn = sentence.draw(prior, scales[0])
        z = self.latent(drawn, paddle.ones_like(drawn[:, :1]), speaker)
        return self.decode(z, speaker).unsqueeze([1, 2]), durations
