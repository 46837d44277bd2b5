"""The non-causal WaveNet that flows and posterior encoders are built from."""

from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.modules.conv import NormedConv
from parakeet.modules.portable import spread


class WaveNet(nn.Layer):
    def __init__(
        self,
        channels: int,
        layers: int,
        size: int,
        dilation_rate: int,
        speaker_channels: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.convs = nn.LayerList(
            [NormedConv(channels, 2 * channels, size, dilation_rate**i) for i in range(layers)]
        )
        # Each gives the residual, then the skip. The last has no next layer to give a residual.
        self.outputs = nn.LayerList(
            [NormedConv(channels, channels * (1 if i == layers - 1 else 2)) for i in range(layers)]
        )
        if speaker_channels:
            self.speaker_proj = NormedConv(speaker_channels, 2 * channels * layers)

    def forward(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        """x: [batch, channels, time]; speaker: [batch, speaker_channels, 1]"""
        layers = len(self.convs)
        x = x.unsqueeze(2)
        mask = spread(mask.unsqueeze(2), x)
        offsets = (
            None
            if speaker is None
            else self.speaker_proj(speaker.unsqueeze(2)).chunk(2 * layers, axis=1)
        )
        total = None
        for index, (conv, output) in enumerate(zip(self.convs, self.outputs, strict=True)):
            content, gate = map(self.dropout, conv.halves(x))
            if offsets is not None:
                content, gate = content + offsets[2 * index], gate + offsets[2 * index + 1]
            gated = F.tanh(content) * F.sigmoid(gate)
            if index < layers - 1:
                residual, skip = output.halves(gated)
                x = (residual + x) * mask
            else:
                skip = output(gated)
            total = skip if total is None else skip + total
        return (total * mask).squeeze(2)
