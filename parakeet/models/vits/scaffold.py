"""The parts of VITS that only training needs."""

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from parakeet.models.vits.config import VITSConfig
from parakeet.models.vits.durations import DurationPosterior
from parakeet.modules.conv import Conv, NormedConv
from parakeet.modules.wavenet import WaveNet

# Each layer's output channels, kernel size and stride, and whether four inputs form a group.
SCALE_LAYERS = [(16, 15, 1, False), *((c, 41, 4, True) for c in (64, 256, 1024, 1024))]
PERIOD_LAYERS = [(c, 5, 3, False) for c in (32, 128, 512, 1024)]
LAST_LAYER = (1024, 5, 1, False)

Verdict = list[Tensor]  # a discriminator's feature maps, the last of which is its score


class PosteriorEncoder(nn.Layer):
    def __init__(self, config: VITSConfig) -> None:
        super().__init__()
        model, own = config.model, config.scaffold
        self.takes_logs = own.posterior_input == "log"
        self.pre = Conv(config.data.n_fft // 2 + 1, model.channels)
        shape = (own.posterior_layers, own.posterior_kernel_size, own.posterior_dilation_rate)
        self.wavenet = WaveNet(model.channels, *shape, model.speaker_channels)
        self.proj = Conv(model.channels, 2 * model.latent_channels)

    def forward(self, spectrum: Tensor, mask: Tensor, speaker: Tensor | None) -> list[Tensor]:
        """Magnitudes [batch, bins, frames] -> the latent's mean and log-scale."""
        if self.takes_logs:
            spectrum = (spectrum.log() + 3) / 2  # about zero mean and unit deviation for speech
        hidden = self.wavenet(self.pre(spectrum) * mask, mask, speaker)
        return (self.proj(hidden).astype("float32") * mask).chunk(2, axis=1)


class Discriminator(nn.Layer):
    """Judges every `period`-th sample; with a period of one, the audio as it is."""

    def __init__(self, period: int, widest: int) -> None:
        super().__init__()
        self.period, self.convs, inputs = period, nn.LayerList(), 1
        layers = SCALE_LAYERS if period == 1 else PERIOD_LAYERS
        for channels, size, stride, grouped in [*layers, LAST_LAYER]:
            outputs, groups = min(channels, widest), inputs // 4 if grouped else 1
            self.convs.append(NormedConv(inputs, outputs, size, stride=stride, groups=groups))
            inputs = outputs
        self.post = NormedConv(inputs, 1, 3)

    def forward(self, audio: Tensor) -> Verdict:
        x = audio.unsqueeze(1)
        if spare := -audio.shape[1] % self.period:
            x = F.pad(x, [0, spare], "reflect", data_format="NCL")
        x = x.reshape([0, -1, self.period]).transpose([0, 2, 1]).flatten(0, 1).unsqueeze(1)
        maps = []
        for layer in self.convs:
            x = F.leaky_relu(layer(x), 0.1)
            maps.append(x)
        return [paddle.cast(x, "float32") for x in (*maps, self.post(x))]


class Scaffold(nn.Layer):
    def __init__(self, config: VITSConfig) -> None:
        super().__init__()
        own = config.scaffold
        self.posterior = PosteriorEncoder(config)
        if config.model.stochastic_durations:
            self.durations = DurationPosterior(
                config.model.duration_channels, config.training.duration_dropout
            )
        self.discriminator = nn.LayerList(
            Discriminator(period, own.discriminator_channels)
            for period in (1, *own.discriminator_periods)
        )
