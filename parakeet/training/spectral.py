"""A loss on how generated audio sounds, blind to its phase."""

import paddle
from paddle import Tensor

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
                ours, real = _magnitudes(generated, window), _magnitudes(recording, window)
                # The constants keep silent crops and empty bands from ruling the gradient.
                convergence = _rms(ours - real) / (_rms(real) + 0.1)
                distance = ((bank @ ours + 1e-9).log() - (bank @ real + 1e-9).log()).abs()
                terms.append(convergence.mean() + distance.mean())
        return paddle.stack(terms).mean()


def _magnitudes(audio: Tensor, window: Tensor) -> Tensor:
    """[batch, samples] -> [batch, bins, frames]"""
    size = window.shape[0]
    # Padded here, since Paddle's own centring refuses audio that is shorter than the window.
    padded = paddle.nn.functional.pad(audio.unsqueeze(1), [size // 2] * 2, data_format="NCL")
    spectrum = paddle.signal.stft(padded.squeeze(1), size, size // 4, window=window, center=False)
    return (paddle.as_real(spectrum).square().sum(axis=-1) + 1e-7).sqrt()


def _rms(spectra: Tensor) -> Tensor:
    return (spectra.square().mean(axis=[1, 2]) + 1e-12).sqrt()
