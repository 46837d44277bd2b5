"""Stops a config from building a network far larger than its weights, or than any machine holds."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parakeet.errors import ParakeetError

MAX_PARAMETERS = 10**9

_lock = threading.Lock()


@contextmanager
def parameter_budget(most: int, refusal: str) -> Iterator[None]:
    """Counts what this thread's layers are about to allocate.

    Paddle's lazy mode would give the shapes for free, but not of layers that start from arithmetic.
    """
    from paddle import nn

    thread, spent = threading.get_ident(), 0

    def counted(layer: nn.Layer, shape: list[int], *others: Any, **named: Any) -> Any:
        nonlocal spent
        if threading.get_ident() == thread and (spent := spent + math.prod(shape)) > most:
            raise ParakeetError(refusal)
        return create(layer, shape, *others, **named)

    with _lock:
        create, nn.Layer.create_parameter = nn.Layer.create_parameter, counted
        try:
            yield
        finally:
            nn.Layer.create_parameter = create
