"""Spectra that gradients pass through, and a loss on how audio sounds, blind to its phase."""

import paddle
from paddle import Tensor

from parakeet.audio.mel import FLOOR, MelRecipe
from parakeet.audio.spectrum import hann, mel_bank

SIZES = (256, 512, 1024, 2048)


class SpectralLoss:
    """Log-mel distance plus spectral convergence, averaged over four window sizes."""

    def __init__(self, sample_rate: int) -> None:
        self.windows = [paddle.to_tensor(hann(size, size)) for size in SIZES]
        self.banks = [
            paddle.to_tensor(mel_bank(sample_rate, size, size // 8, 0, sample_rate / 2))
            for size in SIZES
        ]

    def __call__(self, generated: Tensor, recording: Tensor) -> Tensor:
        """Both are [batch, samples]."""
        terms = []
        with paddle.amp.auto_cast(enable=False):  # quiet bands would vanish in 16 bits
            for window, bank in zip(self.windows, self.banks, strict=True):
                size = window.shape[0]
                ours, real = (
                    _magnitudes(audio, window, size // 4, size // 2, 1e-7)
                    for audio in (generated, recording)
                )
                # The constants keep silent crops and empty bands from ruling the gradient.
                convergence = _rms(ours - real) / (_rms(real) + 0.1)
                distance = ((bank @ ours + 1e-9).log() - (bank @ real + 1e-9).log()).abs()
                terms.append(convergence.mean() + distance.mean())
        return paddle.stack(terms).mean()


class Spectrogram:
    """A recipe's spectra of [batch, frames * hop] samples, as VITS takes them."""

    def __init__(self, recipe: MelRecipe) -> None:
        self.hop, self.margin = recipe.hop_length, recipe.margin
        self.window, self.bank = paddle.to_tensor(recipe.window), paddle.to_tensor(recipe.bank)

    def magnitudes(self, audio: Tensor) -> Tensor:
        return _magnitudes(audio, self.window, self.hop, self.margin, 1e-6)

    def log_mel(self, audio: Tensor) -> Tensor:
        with paddle.amp.auto_cast(enable=False):
            return (self.bank @ self.magnitudes(audio)).clip(min=FLOOR).log()


def _magnitudes(audio: Tensor, window: Tensor, hop: int, margin: int, floor: float) -> Tensor:
    """[batch, samples] -> [batch, bins, frames]. The `floor` keeps silence's gradient finite."""
    # Padded here, since Paddle's own centring refuses audio that is shorter than the window.
    sides = [margin, margin + (window.shape[0] - hop) % 2]
    padded = paddle.nn.functional.pad(audio.unsqueeze(1), sides, data_format="NCL").squeeze(1)
    spectrum = paddle.signal.stft(padded, window.shape[0], hop, window=window, center=False)
    return (spectrum.real().square() + spectrum.imag().square() + floor).sqrt()


def _rms(spectra: Tensor) -> Tensor:
    return (spectra.square().mean(axis=[1, 2]) + 1e-12).sqrt()
