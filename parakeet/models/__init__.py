"""The networks, as Paddle layers. Each is imported on first use, because Paddle imports slowly."""

from parakeet.lazy import on_first_use

_HOMES = {
    "AlignTTS": "align_tts.network",
    "AlignTTSConfig": "align_tts.config",
    "AlignerConfig": "aligner.config",
    "GlowTTS": "glow_tts.network",
    "GlowTTSConfig": "glow_tts.config",
    "PhoneMixtures": "aligner.network",
    "WaveGrad": "wavegrad.network",
    "WaveGradConfig": "wavegrad.config",
    "Conditioner": "waveflow.network",
    "Flow": "waveflow.flow",
    "VITS": "vits.network",
    "VITSConfig": "vits.config",
    "WaveFlow": "waveflow.network",
    "WaveFlowConfig": "waveflow.config",
    "WaveFlowLoss": "waveflow.loss",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
