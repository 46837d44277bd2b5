"""Runs the dygraph layers on Paddle's own kernels."""

import threading

import numpy as np

from parakeet.audio.signal import Array
from parakeet.engine.devices import import_paddle, start_paddle
from parakeet.models.registry import Model


class EagerRunner:
    compiled = False
    # Paddle's current device is shared, so runners take turns.
    _lock = threading.Lock()

    def __init__(self, model: Model, method: str, device: str, threads: int) -> None:
        self.description = f"Paddle on {device}, float32"
        self._device, self._threads = device, threads
        with self._lock:
            start_paddle(device, threads)
            network = model.network()
        network.eval()
        self._method = getattr(network, method)

    def __call__(self, *inputs: np.ndarray) -> Array:
        paddle = import_paddle()
        with self._lock, paddle.no_grad():
            start_paddle(self._device, self._threads)
            return self._method(*map(paddle.to_tensor, inputs)).numpy()
