"""A published VITS makes its own training pairs: latents, and the sound that it gives them.

From those, a new posterior encoder learns. If the corpus is higher or lower than the voice, the
sounds glide to its pitch, and the decoder learns to follow. The usual losses cannot do that:
harmonics that do not overlap give no gradient toward each other, so the decoder buzzes.
It does so too while the encoder is too young to hear pitch, so the pairs go on as an anchor.
"""

import math
from collections.abc import Sequence

import numpy as np
import paddle
from paddle import Tensor

from parakeet.audio.pitch import median_pitch, move_pitch
from parakeet.audio.signal import Array
from parakeet.models.vits.config import VITSConfig
from parakeet.models.vits.decoder import Decoder
from parakeet.models.vits.network import VITS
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
    def __init__(self, network: VITS, config: VITSConfig) -> None:
        self.network, self.recipe = network, config.data.recipe
        self.spectrogram, self.size = Spectrogram(self.recipe), config.data.clip_frames
        self._teacher = Decoder(config.model)
        self._taught = False

    @paddle.no_grad()
    def moved_sound(self, z: Tensor, decoder: dict[str, Array], ratio: float) -> Tensor:
        """What the published `decoder` makes of z, at another pitch."""
        if not self._taught:
            self._teacher.set_state_dict(decoder)
            self._taught = True
        sounds, rate = np.nan_to_num(self._teacher(z).numpy()), self.recipe.sample_rate
        return paddle.to_tensor(np.stack([move_pitch(sound, rate, ratio) for sound in sounds]))

    def posterior_loss(
        self, z: Tensor, mask: Tensor, sound: Tensor, speaker: Tensor | None
    ) -> Tensor:
        gaussian = self.network.scaffold.posterior(
            self.spectrogram.magnitudes(sound), mask, speaker
        )
        return (surprise(z, *gaussian) * mask).sum() / mask.sum()

    def pitch_loss(self, z: Tensor, mask: Tensor, sound: Tensor) -> Tensor:
        """How far the decoder is from the whole sound."""
        generated, wanted = self._crops(z, mask, sound)
        ours, theirs = self._harmonics(generated), self._harmonics(wanted)
        mel = (self.spectrogram.log_mel(generated) - self.spectrogram.log_mel(wanted)).abs().mean()
        return mel + (ours - theirs).abs().mean() / theirs.mean()

    def anchor_loss(self, z: Tensor, mask: Tensor, sound: Tensor) -> Tensor:
        """How far it is from the sound's harmonics and articulation; timbre is left free."""
        crops = self._crops(z, mask, sound)
        ours, theirs = map(self._harmonics, crops)
        change = self.spectrogram.log_mel(crops[0]) - self.spectrogram.log_mel(crops[1])
        articulation = (change - change.mean(axis=[0, 2], keepdim=True)).abs().mean()
        return (ours / ours.mean() - theirs / theirs.mean()).abs().mean() + 2 * articulation

    def _crops(self, z: Tensor, mask: Tensor, sound: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's audio for a random crop of each item, and that crop of the sound."""
        hop, size = self.recipe.hop_length, min(self.size, z.shape[2])
        room = (mask.sum([1, 2]) - size).clip(min=0) + 1
        starts = (paddle.rand(room.shape) * room).astype("int64").clip(max=z.shape[2] - size)
        crops = [(item, start, start + size) for item, start in enumerate(starts.tolist())]
        generated = self.network.decode(paddle.stack([z[i, :, a:b] for i, a, b in crops]))
        return generated, paddle.stack([sound[i, a * hop : b * hop] for i, a, b in crops])

    def _harmonics(self, audio: Tensor) -> Tensor:
        bins = HARMONICS_HZ * self.recipe.n_fft // self.recipe.sample_rate
        return self.spectrogram.magnitudes(audio)[:, :bins]
