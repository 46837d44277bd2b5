"""Coqui's Glow-TTS."""

import numpy as np

from parakeet.checkpoints.coqui_settings import Converted, Release
from parakeet.checkpoints.renaming import (
    SHARED_LAYERS,
    count,
    rename,
    squeeze_norms,
    with_weight_norm,
)
from parakeet.errors import ParakeetError

NAMES = {
    r"^encoder\.duration_predictor\.": "duration_predictor.",
    r"^encoder\.": "text_encoder.",
    r"\.conv_layers\.": ".convs.",
    r"\.norm_layers\.": ".norms.",
    r"\.proj_m\.": ".mean.",
    r"\.proj_s\.": ".log_scale.",
    r"^decoder\.flows\.(\d+)": lambda m: (
        f"decoder.{int(m[1]) // 3}.{('norm', 'mixing', 'coupling')[int(m[1]) % 3]}"
    ),
    r"\.norm\.logs$": ".norm.log_scale",
    r"\.norm\.bias$": ".norm.shift",
    r"\.start\.": ".pre.",
    r"\.end\.": ".post.",
    r"\.wn\.": ".enc.",
}


def convert(release: Release, tensors: dict[str, np.ndarray]) -> Converted:
    encoder = release.given("encoder_params", {})
    kind = release.given("encoder_type", "rel_pos_transformer")
    if kind not in ("rel_pos_transformer", "transformer") or encoder.get("input_length"):
        raise ParakeetError(
            f"{release.path} is a Glow-TTS with a {kind} encoder, or one with an input_length; "
            "only the plain rel_pos_transformer is read"
        )
    tensors = {name: x for name, x in tensors.items() if not name.endswith("weight_inv")}
    renamed = rename(rename(tensors, NAMES), SHARED_LAYERS)
    weights = squeeze_norms(with_weight_norm(renamed, r"\.coupling\.(pre|wavenet)\."))
    weights |= {
        n: x.reshape(-1, 1) for n, x in weights.items() if n.startswith("decoder") and ".norm." in n
    }

    n_symbols, channels = weights["text_encoder.embedding.weight"].shape
    wide, _, encoder_size = weights["text_encoder.layers.0.widen.weight"].shape
    duration_channels, duration_inputs, _ = weights["duration_predictor.convs.0.weight"].shape
    _, flow_channels, flow_size = weights["decoder.0.coupling.wavenet.convs.0.weight_v"].shape
    bands = len(weights["text_encoder.mean.bias"])
    model = {
        "n_symbols": n_symbols,
        "channels": channels,
        "speaker_channels": duration_inputs - channels,
        "prenet_layers": count(weights, "text_encoder.prenet.convs"),
        "encoder_layers": count(weights, "text_encoder.layers"),
        "encoder_heads": encoder.get("num_heads", 2),
        "encoder_conv_channels": wide,
        "encoder_kernel_size": encoder_size,
        "relative_window": len(weights.get("text_encoder.layers.0.attention.relative_keys", ()))
        // 2,
        "mean_only": "text_encoder.log_scale.bias" not in weights,
        "duration_channels": duration_channels,
        "n_flows": count(weights, "decoder"),
        "flow_channels": flow_channels,
        "flow_layers": count(weights, "decoder.0.coupling.wavenet.convs"),
        "flow_kernel_size": flow_size,
        "flow_dilation_rate": release.given("dilation_rate", 1),
        "n_squeeze": len(weights["decoder.0.norm.shift"]) // bands,
        "n_split": len(weights["decoder.0.mixing.weight"]),
        "sigmoid_scale": bool(release.given("sigmoid_scale")),
    }
    synthesis = {
        "noise_scale": release.given("inference_noise_scale", 0),
        "length_scale": release.given("length_scale", 1),
    }
    values, weights = release.voice(model, weights)
    return values | {"synthesis": synthesis}, weights
