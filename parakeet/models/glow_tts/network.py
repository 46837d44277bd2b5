"""Glow-TTS's text encoder, and the whole network."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Normal

from parakeet.models.glow_tts.config import GlowTTSConfig
from parakeet.models.glow_tts.decoder import Decoder
from parakeet.modules import sentence
from parakeet.modules.conv import Conv
from parakeet.modules.duration import DurationPredictor
from parakeet.modules.portable import length
from parakeet.modules.transformer import TransformerLayer

EPSILON = 1e-4


class Prenet(nn.Layer):
    def __init__(self, channels: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.convs = nn.LayerList([Conv(channels, channels, 5) for _ in range(layers)])
        self.norms = nn.LayerList([nn.LayerNorm(channels, EPSILON) for _ in range(layers)])
        self.proj = Conv(channels, channels, zero=True)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        hidden = x
        for conv, norm in zip(self.convs, self.norms, strict=True):
            hidden = self.dropout(F.relu(norm(conv.by_step(hidden)))) * mask
        return (x + self.proj.by_step(hidden)) * mask


class TextEncoder(nn.Layer):
    def __init__(self, config: GlowTTSConfig) -> None:
        super().__init__()
        model, training = config.model, config.training
        channels, bands = model.channels, config.data.n_mels
        self.scale = channels**0.5
        start = Normal(std=1 / self.scale)
        self.embedding = nn.Embedding(model.n_symbols, channels, weight_attr=start)
        layers = model.prenet_layers
        self.prenet = Prenet(channels, layers, training.prenet_dropout) if layers else None
        shape = (model.encoder_conv_channels, model.encoder_heads, model.encoder_kernel_size)
        self.layers = nn.LayerList(
            TransformerLayer(
                channels, *shape, model.relative_window, training.encoder_dropout, EPSILON
            )
            for _ in range(model.encoder_layers)
        )
        self.mean = Conv(channels, bands)
        self.log_scale = None if model.mean_only else Conv(channels, bands, zero=True)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the hidden text, and the prior: its means, then its log-scales, as channels."""
        kept = mask.transpose([0, 2, 1])
        x = self.embedding(ids) * self.scale * kept
        for layer in filter(None, [self.prenet, *self.layers]):
            x = layer(x, kept)
        x = x.transpose([0, 2, 1])
        mean = self.mean(x)
        log_scale = self.log_scale(x) if self.log_scale else paddle.zeros_like(mean)
        return x, paddle.concat([mean, log_scale], axis=1).astype("float32") * mask


class GlowTTS(nn.Layer):
    """Synthesis is `encode`, a draw from the prior over the predicted frames, then `decode`.

    Masks are [batch, 1, time]. A speaker is [batch, speaker_channels, 1], or None for a model
    that has only one; only its direction counts.
    """

    def __init__(self, config: GlowTTSConfig | None = None) -> None:
        super().__init__()
        config = config or GlowTTSConfig()
        model = config.model
        if model.speakers:
            self.speakers = nn.Embedding(
                len(model.speakers), model.speaker_channels, weight_attr=Normal(std=0.1)
            )
        self.text_encoder = TextEncoder(config)
        self.duration_predictor = DurationPredictor(
            model.channels + model.speaker_channels,
            model.duration_channels,
            config.training.encoder_dropout,
            speaker_channels=0,
        )
        self.decoder, self.n_squeeze = Decoder(config), model.n_squeeze

    def encode(self, ids: Tensor, mask: Tensor, speaker: Tensor | None = None) -> Tensor:
        """[batch, tokens] -> [batch, 2 * n_mels + 1, tokens]: the prior, and log(1 + duration)."""
        hidden, prior = self.text_encoder(ids, mask)
        hidden = hidden.detach() if self.training else hidden  # durations must not move the prior
        if speaker is not None:
            hidden = paddle.concat([hidden, sentence.unit(speaker) * mask], axis=1)
        log_durations = self.duration_predictor(hidden, mask, None)
        return paddle.concat([prior, log_durations.astype("float32")], axis=1)

    def forward(
        self, mel: Tensor, mask: Tensor, speaker: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """[batch, n_mels, frames] -> the latent, of that shape, and the log-determinants."""
        return self.decoder(mel, mask, sentence.unit(speaker))

    def decode(self, z: Tensor, mask: Tensor, speaker: Tensor | None = None) -> Tensor:
        return self.decoder.inverse(z, mask, sentence.unit(speaker))

    def synthesize(
        self, ids: Tensor, count: Tensor, scales: Tensor, speaker: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """One sentence's mel and durations, from the inputs in `modules.sentence`."""
        mask, speaker = sentence.token_mask(ids, count), sentence.speaker_vector(self, speaker)
        encoded = self.encode(ids, mask, speaker)
        prior, durations = sentence.frames_of(encoded, mask, scales[1], sentence.expm1, paddle.ceil)
        z = sentence.draw(prior, scales[0])
        z = z[:, :, : length(z, 2) // self.n_squeeze * self.n_squeeze]
        return self.decode(z, paddle.ones_like(z[:, :1]), speaker), durations
