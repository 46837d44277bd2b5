"""A published VITS makes its own training pairs: latents, and the sound that it gives them.

From those, a new posterior encoder learns. If the corpus is higher or lower than the voice, the
sounds glide to its pitch, and the decoder's first layer learns to follow. The usual losses cannot
do that: harmonics that do not overlap give no gradient toward each other, so the decoder buzzes.
"""

import math
from collections.abc import Sequence

import numpy as np
import paddle
from paddle import Tensor

from parakeet.audio.mel import MelRecipe
from parakeet.audio.pitch import median_pitch, move_pitch
from parakeet.audio.signal import Array
from parakeet.models.vits.network import VITS
from parakeet.modules.conv import convolve
from parakeet.modules.gaussian import surprise
from parakeet.training.spectral import Spectrogram

NEAR, FURTHEST = 1.1, 2.0  # ratios of pitch: one that needs no move, and the most that is tried
HARMONICS_HZ = 2000  # below it, single harmonics stand out


def pitch_ratio(voice: Sequence[Array], corpus: Sequence[Array], sample_rate: int) -> float:
    """How far to move the voice; 1 if it is near enough, or if either has no pitch."""
    old, new = (median_pitch(np.concatenate(sounds), sample_rate) for sounds in (voice, corpus))
    if not (old and new) or abs(math.log(new / old)) < math.log(NEAR):
        return 1.0
    return float(np.clip(new / old, 1 / FURTHEST, FURTHEST))


class Imitation:
    def __init__(self, network: VITS, recipe: MelRecipe) -> None:
        self.network, self.recipe, self.spectrogram = network, recipe, Spectrogram(recipe)

    def first_layer(self) -> dict[str, Array]:
        return {name: p.numpy() for name, p in self.network.decoder.pre.named_parameters()}

    @paddle.no_grad()
    def moved_sound(self, z: Tensor, first_layer: dict[str, Array], ratio: float) -> Tensor:
        """What the decoder made of z with the `first_layer` that it came with, at another pitch."""
        weight, bias = (paddle.to_tensor(first_layer[name]) for name in ("weight", "bias"))
        sounds = np.nan_to_num(self.network.decoder.render(convolve(z, weight, bias)).numpy())
        return paddle.to_tensor(
            np.stack([move_pitch(x, self.recipe.sample_rate, ratio) for x in sounds])
        )

    def posterior_loss(
        self, z: Tensor, mask: Tensor, sound: Tensor, speaker: Tensor | None
    ) -> Tensor:
        gaussian = self.network.scaffold.posterior(
            self.spectrogram.magnitudes(sound), mask, speaker
        )
        return (surprise(z, *gaussian) * mask).sum() / mask.sum()

    def pitch_loss(self, z: Tensor, sound: Tensor, starts: list[int], size: int) -> Tensor:
        """Over one crop of each item."""
        hop, spectrogram = self.recipe.hop_length, self.spectrogram
        crops = [(item, start, start + size) for item, start in enumerate(starts)]
        generated = self.network.decode(paddle.stack([z[i, :, a:b] for i, a, b in crops]))
        wanted = paddle.stack([sound[i, a * hop : b * hop] for i, a, b in crops])
        bins = HARMONICS_HZ * self.recipe.n_fft // self.recipe.sample_rate
        ours, theirs = (spectrogram.magnitudes(x)[:, :bins] for x in (generated, wanted))
        mel = (spectrogram.log_mel(generated) - spectrogram.log_mel(wanted)).abs().mean()
        return mel + 2 * (ours - theirs).abs().mean() / theirs.mean()
