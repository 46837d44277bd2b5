"""Coqui's AlignTTS."""

import numpy as np

from parakeet.checkpoints.coqui_settings import Converted, Release
from parakeet.checkpoints.renaming import count, rename
from parakeet.errors import ParakeetError

NAMES = {
    r"^emb\.": "embedding.",
    r"^pos_encoder\.pe$": "positions",
    r"^encoder\.encoder\.fft_layers\.": "encoder.",
    r"^decoder\.decoder\.transformer_block\.fft_layers\.": "decoder.",
    r"^decoder\.decoder\.postnet\.": "output.",
    r"^mdn_block\.conv1\.": "mixture.pre.",
    r"^mdn_block\.conv2\.": "mixture.post.",
    r"^mdn_block\.": "mixture.",
    r"\.self_attn\.": ".attention.",
    r"\.out_proj\.": ".output.",
    r"\.conv1\.": ".widen.",
    r"\.conv2\.": ".narrow.",
    r"\.norm1\.": ".attention_norm.",
    r"\.norm2\.": ".conv_norm.",
    r"^duration_predictor\.layers\.3\.": "duration_predictor.proj.",
    r"\.conv1d\.": ".conv.",
}


def convert(release: Release, tensors: dict[str, np.ndarray]) -> Converted:
    for key in ("encoder_type", "decoder_type"):
        if (kind := release.given(key, "fftransformer")) != "fftransformer":
            raise ParakeetError(
                f"{release.path} is an AlignTTS whose {key} is {kind}; only fftransformer is read"
            )
    if "emb_g.weight" in tensors or release.given("use_d_vector_file"):
        raise ParakeetError(f"{release.path} is an AlignTTS of several speakers, which is not read")
    weights = {
        name: np.asarray(x, np.float32)
        for name, x in rename(tensors, NAMES).items()
        if not (name.startswith("mod_layer.") or name.endswith("num_batches_tracked"))
    }
    weights["positions"] = weights["positions"][0].T
    n_symbols, channels = weights["embedding.weight"].shape
    model = {"n_symbols": n_symbols, "channels": channels, "speaker_channels": 0}
    model["n_positions"] = len(weights["positions"])
    for side in ("encoder", "decoder"):
        model[f"{side}_layers"] = count(weights, side)
        model[f"{side}_heads"] = release.given(f"{side}_params", {}).get("num_heads", 2)
        model[f"{side}_conv_channels"] = len(weights[f"{side}.0.widen.bias"])
        for layer in range(model[f"{side}_layers"]):
            _attention(weights, f"{side}.{layer}.attention")
    for layer in range(3):
        _batch_norm(weights, f"duration_predictor.layers.{layer}")
    values, weights = release.voice(model, weights)
    return values | {"synthesis": {"length_scale": release.given("length_scale", 1)}}, weights


def _attention(weights: dict[str, np.ndarray], layer: str) -> None:
    for kind in ("weight", "bias"):
        axis = (..., None) if kind == "weight" else (...,)
        parts = np.split(weights.pop(f"{layer}.in_proj_{kind}")[axis], 3)
        for name, part in zip(("query", "key", "value"), parts, strict=True):
            weights[f"{layer}.{name}.{kind}"] = part
        # Coqui's blocks add the attention's output twice.
        weights[f"{layer}.output.{kind}"] = 2 * weights[f"{layer}.output.{kind}"][axis]


def _batch_norm(weights: dict[str, np.ndarray], layer: str) -> None:
    gain, bias, mean, variance = (
        weights.pop(f"{layer}.norm.{name}")
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    weights[f"{layer}.scale"] = gain / np.sqrt(variance + 1e-5)
    weights[f"{layer}.shift"] = bias - mean * weights[f"{layer}.scale"]
