"""The deterministic duration predictor of Glow-TTS, which VITS may use too."""

from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.modules.conv import ChannelNorm, Conv


class DurationPredictor(nn.Layer):
    def __init__(self, inputs: int, channels: int, dropout: float, speaker_channels: int) -> None:
        super().__init__()
        self.convs = nn.LayerList([Conv(inputs, channels, 3), Conv(channels, channels, 3)])
        self.norms = nn.LayerList([ChannelNorm(channels, epsilon=1e-4) for _ in range(2)])
        self.proj = Conv(channels, 1)
        self.dropout = nn.Dropout(dropout)
        if speaker_channels:
            self.speaker_proj = Conv(speaker_channels, inputs)

    def forward(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        """[batch, inputs, tokens] -> log-durations [batch, 1, tokens]"""
        if speaker is not None:
            x = x + self.speaker_proj(speaker)
        for layer, norm in zip(self.convs, self.norms, strict=True):
            x = self.dropout(norm(F.relu(layer(x * mask))))
        return self.proj(x) * mask
