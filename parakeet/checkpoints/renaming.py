"""What every importer does to another project's tensors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError

# Adam's steps have one size, so a direction's length sets how fast it turns. Training grows its
# elements to about this; the folded weights of a published file can be a twentieth of it.
DIRECTION_SIZE = 0.1
SPELLINGS = {
    r"\.parametrizations\.weight\.original0$": ".weight_g",
    r"\.parametrizations\.weight\.original1$": ".weight_v",
}
# From the names that VITS has taken over from Glow-TTS to those in `modules`.
SHARED_LAYERS = {
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"\.cond(_layer)?\.": ".speaker_proj.",
    r"^emb_g\.": "speakers.",
    r"\.emb\.": ".embedding.",
    r"\.encoder\.attn_layers\.(\d+)": r".layers.\1.attention",
    r"\.encoder\.norm_layers_1\.(\d+)": r".layers.\1.attention_norm",
    r"\.encoder\.norm_layers_2\.(\d+)": r".layers.\1.conv_norm",
    r"\.encoder\.ffn_layers\.(\d+)\.conv_1": r".layers.\1.widen",
    r"\.encoder\.ffn_layers\.(\d+)\.conv_2": r".layers.\1.narrow",
    r"\.conv_q\.": ".query.",
    r"\.conv_k\.": ".key.",
    r"\.conv_v\.": ".value.",
    r"\.conv_o\.": ".output.",
    r"\.emb_rel_k$": ".relative_keys",
    r"\.emb_rel_v$": ".relative_values",
    r"\.enc\.in_layers\.": ".wavenet.convs.",
    r"\.enc\.res_skip_layers\.": ".wavenet.outputs.",
    r"\.enc\.": ".wavenet.",
    r"^duration_predictor\.(conv|norm)_(\d)": lambda m: (
        f"duration_predictor.{m[1]}s.{int(m[2]) - 1}"
    ),
}


def rename(tensors: Mapping[str, np.ndarray], rules: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Applies each rule, a pattern and its replacement, in order."""
    names = list(tensors)
    for pattern, replacement in rules.items():
        substitute = re.compile(pattern).sub
        names = [substitute(replacement, name) for name in names]
    return dict(zip(names, tensors.values(), strict=True))


def with_weight_norm(tensors: Mapping[str, np.ndarray], normed: str) -> dict[str, Array]:
    """Float32 weights, with weight norm on just the layers that the pattern `normed` finds."""
    weights = {n: np.asarray(x, np.float32) for n, x in rename(tensors, SPELLINGS).items()}
    for name in list(weights):
        layer, _, last = name.rpartition(".")
        gain, direction = f"{layer}.weight_g", f"{layer}.weight_v"
        wanted = re.search(normed, name)
        if last == "weight" and wanted:
            kernel = weights.pop(name)
            weights[gain] = _lengths(kernel)
            scale = DIRECTION_SIZE * kernel[0].size ** 0.5 / weights[gain].clip(min=1e-20)
            weights[direction] = (kernel.T * scale).T
        elif last == "weight_g" and wanted:
            weights[gain] = weights[gain].reshape(-1)
        elif last == "weight_g":
            kernel = weights.pop(direction)
            scale = weights.pop(gain).reshape(-1) / _lengths(kernel)
            weights[f"{layer}.weight"] = (kernel.T * scale).T
    return weights


def squeeze_norms(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Without the spare axes of layer norms and relative positions."""
    return {
        name: x[0] if "relative_" in name else x.reshape(-1) if re.search(r"norms?\.", name) else x
        for name, x in weights.items()
    }


def count(weights: Mapping[str, Array], layers: str) -> int:
    """How many numbered layers the list of that name has."""
    return len({match[1] for name in weights if (match := re.match(layers + r"\.(\d+)", name))})


def _lengths(kernel: Array) -> Array:
    return np.linalg.norm(kernel.reshape(len(kernel), -1), axis=1)


@contextmanager
def expecting(kind: str, path: Path) -> Iterator[None]:
    """Turns the errors of digging through a file of the wrong shape into one refusal."""
    try:
        yield
    except ParakeetError:
        raise
    except KeyError as error:
        raise ParakeetError(f"{path} is not a whole {kind}: {error} is missing") from None
    except (AttributeError, IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ParakeetError(f"{path} is not a whole {kind}: {error}") from None
