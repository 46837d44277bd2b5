"""AlignTTS's feed-forward transformer, duration predictor and mixture-density network."""

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Assign, Constant, Normal

from parakeet.models.align_tts.config import AlignTTSConfig
from parakeet.modules import sentence
from parakeet.modules.conv import Conv, shifted
from parakeet.modules.portable import length
from parakeet.modules.transformer import TransformerLayer


class Transformer(nn.LayerList):
    """Over [batch, time, channels], with a mask [batch, time, 1]."""

    def __init__(self, channels: int, wide: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__(
            [TransformerLayer(channels, wide, heads, 3, 0, dropout) for _ in range(layers)]
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x * mask
        for layer in self:
            x = layer(x, mask)
        return x


class DurationLayer(nn.Layer):
    """Convolves only where the kernel lies wholly inside the text.

    The scale and shift are batch normalisation with fixed statistics, so that a step does not
    depend on what else is in its batch.
    """

    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        self.conv, self.before, self.after = (
            Conv(channels, channels, size),
            (size - 1) // 2,
            size // 2,
        )
        self.scale = self.create_parameter([channels], default_initializer=Constant(2.0))
        self.shift = self.create_parameter([channels], default_initializer=Constant(0.0))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        inside = shifted(mask, -self.before) * shifted(mask, self.after)
        return (F.relu(self.conv.by_step(x)) * inside * self.scale + self.shift) * mask


class DurationPredictor(nn.Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.LayerList([DurationLayer(channels, size) for size in (4, 3, 1)])
        self.proj = Conv(channels, 1)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask)
        return self.proj.by_step(x) * mask


class MixtureDensity(nn.Layer):
    """Gives each token a Gaussian over mel frames (section 2.3)."""

    def __init__(self, config: AlignTTSConfig) -> None:
        super().__init__()
        channels = config.model.channels
        self.pre, self.norm = Conv(channels, channels), nn.LayerNorm(channels)
        self.dropout = nn.Dropout(config.training.dropout)
        self.post = Conv(channels, 2 * config.data.n_mels, zero=True)
        mean, deviation = config.data.standard
        Assign(np.concatenate([mean, np.log(deviation)])[:, 0])(self.post.bias)

    def forward(self, hidden: Tensor) -> Tensor:
        """[batch, channels, tokens] -> [batch, 2 * n_mels, tokens]"""
        x = self.dropout(F.relu(self.norm(self.pre.by_step(hidden.transpose([0, 2, 1])))))
        return self.post.by_step(x).astype("float32").transpose([0, 2, 1])


class AlignTTS(nn.Layer):
    """Synthesis is `encode`, repeating each token for its frames, then `decode`.

    Masks are [batch, 1, time]. A speaker is [batch, speaker_channels, 1], or None for a model
    that has only one.
    """

    def __init__(self, config: AlignTTSConfig | None = None) -> None:
        super().__init__()
        config = config or AlignTTSConfig()
        model, dropout = config.model, config.training.dropout
        channels = model.channels
        self.scale = channels**0.5
        if model.speakers:
            self.speakers = nn.Embedding(
                len(model.speakers), model.speaker_channels, weight_attr=Normal()
            )
        if model.speaker_channels:
            self.speaker_proj = Conv(model.speaker_channels, channels)
        self.embedding = nn.Embedding(model.n_symbols, channels, weight_attr=Normal())
        self.encoder = Transformer(
            channels,
            model.encoder_conv_channels,
            model.encoder_heads,
            model.encoder_layers,
            dropout,
        )
        self.duration_predictor = DurationPredictor(channels)
        self.mixture = MixtureDensity(config)
        # Kept with the weights, since other projects' tables differ. The frames are scaled up
        # before it is added, so a table of size one would be drowned.
        self.register_buffer("positions", self.scale * _sinusoids(model.n_positions, channels))
        self.decoder = Transformer(
            channels,
            model.decoder_conv_channels,
            model.decoder_heads,
            model.decoder_layers,
            dropout,
        )
        # For the same reason, the first layer's attention starts scaled down.
        attention = self.decoder[0].attention
        for projection in (attention.query, attention.key):
            Assign(projection.weight.detach() / self.scale)(projection.weight)
        self.output = Conv(channels, config.data.n_mels)
        Assign(config.data.standard[0][:, 0])(self.output.bias)

    def encode(self, ids: Tensor, mask: Tensor, speaker: Tensor | None = None) -> Tensor:
        """[batch, tokens] -> [batch, channels + 1, tokens]: hidden text and log(1 + duration)."""
        x, kept = self.embedding(ids), mask.transpose([0, 2, 1])
        if speaker is not None:
            x = x + self.speaker_proj(speaker).transpose([0, 2, 1])
        hidden = self.encoder(x, kept).astype("float32")
        log_durations = self.duration_predictor(hidden.detach() if self.training else hidden, kept)
        return paddle.concat([hidden, log_durations.astype("float32")], axis=2).transpose([0, 2, 1])

    def decode(self, frames: Tensor, mask: Tensor) -> Tensor:
        """[batch, channels, frames] -> [batch, n_mels, frames]"""
        x = frames.transpose([0, 2, 1]) * self.scale + self.positions[: length(frames, 2)]
        hidden = self.decoder(x, mask.transpose([0, 2, 1]))
        return self.output.by_step(hidden).astype("float32").transpose([0, 2, 1])

    def synthesize(
        self, ids: Tensor, count: Tensor, scales: Tensor, speaker: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """One sentence's mel and durations, from the inputs in `modules.sentence`."""
        mask, speaker = sentence.token_mask(ids, count), sentence.speaker_vector(self, speaker)
        encoded = self.encode(ids, mask, speaker)
        frames, durations = sentence.frames_of(
            encoded, mask, scales[1], sentence.expm1, paddle.round
        )
        return self.decode(frames, paddle.ones_like(frames[:, :1])), durations


def _sinusoids(count: int, channels: int) -> Tensor:
    angles = np.arange(count)[:, None] / 10_000 ** (np.arange(0, channels, 2) / channels)
    table = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(count, channels)
    return paddle.to_tensor(table, "float32")
