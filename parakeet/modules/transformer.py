"""A transformer whose attention may know relative positions (Shaw et al., 2018)."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F
from paddle.nn.initializer import Normal

from parakeet.modules.conv import Conv
from parakeet.modules.portable import length, pad_zeros


class RelativeAttention(nn.Layer):
    """Self-attention with learnt keys and values for the offsets from -window to window.

    With a window of zero it has none, and is plain attention.
    """

    def __init__(self, channels: int, heads: int, window: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.width, self.window = heads, channels // heads, window
        self.query, self.key, self.value, self.output = (Conv(channels, channels) for _ in range(4))
        if window:
            shape, start = [2 * window + 1, self.width], Normal(std=self.width**-0.5)
            self.relative_keys = self.create_parameter(shape, default_initializer=start)
            self.relative_values = self.create_parameter(shape, default_initializer=start)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (  # [batch, heads, tokens, width]
            projection.by_step(x).reshape([0, 0, self.heads, self.width]).transpose([0, 2, 1, 3])
            for projection in (self.query, self.key, self.value)
        )
        query = query * self.width**-0.5
        scores = paddle.matmul(query, key, transpose_y=True)
        if self.window:
            by_offset = paddle.matmul(query, self.relative_keys, transpose_y=True)
            scores = scores + self._by_position(by_offset, scores)
        weights = self.dropout(F.softmax(scores + (mask.reshape([0, 1, 1, -1]) - 1) * 1e4))
        mixed = weights @ value
        if self.window:
            mixed = mixed + self._by_offset(weights) @ self.relative_values
        return self.output.by_step(mixed.transpose([0, 2, 1, 3]).flatten(2))

    # Rereading rows at a length one shorter or longer shifts each by one more than the last,
    # which turns the columns of a band matrix into its diagonals and back, with no indexing.

    def _by_position(self, band: Tensor, square: Tensor) -> Tensor:
        """[..., tokens, offsets] -> [..., tokens, tokens]"""
        tokens = length(square, -1)
        flat = paddle.concat([band, paddle.zeros_like(square)], axis=3).reshape([0, 0, -1])
        row = tokens + 2 * self.window
        skewed = flat[:, :, : tokens * row].reshape([0, 0, tokens, row])
        return skewed[:, :, :, self.window : -self.window]

    def _by_offset(self, square: Tensor) -> Tensor:
        """[..., tokens, tokens] -> [..., tokens, offsets]"""
        flat = pad_zeros(square, 3, self.window, self.window).reshape([0, 0, -1])
        flat = paddle.concat([flat, paddle.zeros_like(square[:, :, 0])], axis=2)
        return flat.reshape([0, 0, length(square, -1), -1])[:, :, :, : 2 * self.window + 1]


class TransformerLayer(nn.Layer):
    """Attention, then two convolutions; each is added to its input and normalised."""

    def __init__(
        self,
        channels: int,
        wide: int,
        heads: int,
        size: int,
        window: int,
        dropout: float,
        epsilon: float = 1e-5,
    ) -> None:
        super().__init__()
        self.attention = RelativeAttention(channels, heads, window, dropout)
        self.attention_norm = nn.LayerNorm(channels, epsilon)
        self.widen = Conv(channels, wide, size)
        self.narrow = Conv(wide, channels, size)
        self.conv_norm = nn.LayerNorm(channels, epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """x: [batch, tokens, channels]; mask: [batch, tokens, 1]"""
        x = self.attention_norm(x + self.dropout(self.attention(x, mask))) * mask
        hidden = self.dropout(F.relu(self.widen.by_step(x))) * mask
        return self.conv_norm(x + self.dropout(self.narrow.by_step(hidden))) * mask
