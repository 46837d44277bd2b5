"""A transformer whose attention knows relative positions (Shaw, Uszkoreit and Vaswani, 2018)."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Normal

from parakeet.modules.conv import Conv
from parakeet.modules.portable import pad_zeros


class RelativeAttention(nn.Layer):
    """Self-attention with learnt keys and values for the offsets from -window to window."""

    def __init__(self, channels: int, heads: int, window: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.width, self.window = heads, channels // heads, window
        self.query, self.key, self.value, self.output = (Conv(channels, channels) for _ in range(4))
        self.relative_keys, self.relative_values = (
            self.create_parameter(
                [2 * window + 1, self.width], default_initializer=Normal(std=self.width**-0.5)
            )
            for _ in range(2)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (  # [batch, heads, tokens, width]
            projection.by_step(x).reshape([0, 0, self.heads, self.width]).transpose([0, 2, 1, 3])
            for projection in (self.query, self.key, self.value)
        )
        query = query * self.width**-0.5
        scores = paddle.matmul(query, key, transpose_y=True)
        by_offset = paddle.matmul(query, self.relative_keys, transpose_y=True)
        scores = (
            scores + self._by_position(by_offset, scores) + (mask.reshape([0, 1, 1, -1]) - 1) * 1e4
        )
        weights = self.dropout(F.softmax(scores))
        mixed = weights @ value + self._by_offset(weights) @ self.relative_values
        return self.output.by_step(mixed.transpose([0, 2, 1, 3]).flatten(2))

    # Rereading rows at a length one shorter or longer shifts each by one more than the last,
    # which turns the columns of a band matrix into its diagonals and back, with no indexing.

    def _by_position(self, band: Tensor, square: Tensor) -> Tensor:
        """[..., tokens, offsets] -> [..., tokens, tokens]"""
        tokens = _length(square)
        flat = paddle.concat([band, paddle.zeros_like(square)], axis=3).reshape([0, 0, -1])
        row = tokens + 2 * self.window
        skewed = flat[:, :, : tokens * row].reshape([0, 0, tokens, row])
        return skewed[:, :, :, self.window : -self.window]

    def _by_offset(self, square: Tensor) -> Tensor:
        """[..., tokens, tokens] -> [..., tokens, offsets]"""
        flat = pad_zeros(square, 3, self.window, self.window).reshape([0, 0, -1])
        flat = paddle.concat([flat, paddle.zeros_like(square[:, :, 0])], axis=2)
        return flat.reshape([0, 0, _length(square), -1])[:, :, :, : 2 * self.window + 1]


def _length(x: Tensor) -> int | Tensor:
    """Of the last axis. While tracing, it is known only as a tensor."""
    return x.shape[-1] if x.shape[-1] >= 0 else paddle.shape(x)[-1]


class TransformerLayer(nn.Layer):
    """Attention, then two convolutions; each is added to its input and normalised."""

    def __init__(
        self, channels: int, wide: int, heads: int, size: int, window: int, dropout: float
    ) -> None:
        super().__init__()
        self.attention = RelativeAttention(channels, heads, window, dropout)
        self.attention_norm = nn.LayerNorm(channels)
        self.widen = Conv(channels, wide, size)
        self.narrow = Conv(wide, channels, size)
        self.conv_norm = nn.LayerNorm(channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """x: [batch, tokens, channels]; mask: [batch, tokens, 1]"""
        x = self.attention_norm(x + self.dropout(self.attention(x, mask))) * mask
        hidden = self.dropout(F.relu(self.widen.by_step(x))) * mask
        return self.conv_norm(x + self.dropout(self.narrow.by_step(hidden))) * mask
