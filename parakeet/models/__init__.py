"""The networks, as Paddle layers. Each is imported on first use, because Paddle imports slowly."""

import importlib
from typing import Any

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
