"""The non-causal WaveNet that flows and posterior encoders are built from."""

from collections.abc import Callable

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.modules.conv import NormedConv, convolve, halves
from parakeet.modules.portable import biased, spread

Affine = tuple[Tensor, Tensor]  # a kernel of size one, and its bias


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
        x, mask = x.unsqueeze(2), mask.unsqueeze(2)
        skips = self._skips(x, self.convs[0].halves(x), mask, speaker, lambda weight: weight)
        return (skips * spread(mask, skips)).squeeze(2)

    def between(
        self, x: Tensor, mask: Tensor, speaker: Tensor | None, pre: Affine, post: Affine
    ) -> Tensor:
        """post(self(pre(x) * mask)) * mask, with less work if x and the result are narrow.

        `pre` is multiplied into the first kernel, and `post` into the skip projections.
        """
        x, mask, first = x.unsqueeze(2), mask.unsqueeze(2), self.convs[0]
        x = paddle.concat([x * spread(mask, x), mask.astype(x.dtype)], axis=1)
        start = paddle.concat([pre[0], pre[1].reshape([-1, 1, 1])], axis=1)
        kernel = (first.weight.transpose([0, 2, 1]) @ start[:, :, 0]).transpose([0, 2, 1])
        gates = halves(x, kernel, first.bias, *first.geometry)
        skips = self._skips(
            convolve(x, start, None), gates, mask, speaker, lambda weight: post[0][:, :, 0] @ weight
        )
        return (biased(skips, post[1]).astype("float32") * spread(mask, skips)).squeeze(2)

    def _skips(
        self,
        x: Tensor,
        first: list[Tensor],
        mask: Tensor,
        speaker: Tensor | None,
        project: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """The sum of the layers' projected skips. `first` is the first layer's convolution of x."""
        layers, mask, total = len(self.convs), spread(mask, x), None
        if speaker is not None:
            offsets = self.speaker_proj(speaker.unsqueeze(2)).chunk(2 * layers, axis=1)
        for index, (conv, output) in enumerate(zip(self.convs, self.outputs, strict=True)):
            content, gate = map(self.dropout, conv.halves(x) if index else first)
            if speaker is not None:
                content, gate = content + offsets[2 * index], gate + offsets[2 * index + 1]
            gated, weight, bias = F.tanh(content) * F.sigmoid(gate), output.weight, output.bias
            if index < layers - 1:
                (residual, weight), (residual_bias, bias) = weight.chunk(2), bias.chunk(2)
                x = (convolve(gated, residual, residual_bias) + x) * mask
            weight, bias = project(weight[:, :, 0]), project(bias.unsqueeze(1))
            skip = convolve(gated, weight.unsqueeze(2), bias.flatten())
            total = skip if total is None else skip + total
        return total
