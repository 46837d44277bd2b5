"""The networks, as Paddle layers. Each is imported on first use, because Paddle imports slowly."""

import importlib
from typing import Any

_HOMES = {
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
