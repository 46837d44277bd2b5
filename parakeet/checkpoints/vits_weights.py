"""Renames the VITS tensors of Piper and Coqui TTS, and reads the network's sizes from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.checkpoints.renaming import (
    SHARED_LAYERS,
    count,
    rename,
    squeeze_norms,
    with_weight_norm,
)

# Piper keeps the names of the paper's code, in which a flip follows each flow as a layer.
PIPER = {
    r"^model_g\.": "",
    r"^model_d\.discriminators\.": "disc.nets.",
    r"^enc_p\.": "text_encoder.",
    r"^enc_q\.": "posterior_encoder.",
    r"^dp\.": "duration_predictor.",
    r"^dec\.": "waveform_decoder.",
    r"^flow\.flows\.(\d+)": lambda m: f"flow.flows.{int(m[1]) // 2}",
    r"^(duration_predictor\.\w*flows)\.(\d+)": lambda m: f"{m[1]}.{(int(m[2]) + 1) // 2}",
    r"\.m$": ".translation",
    r"\.logs$": ".log_scale",
}
COQUI = SHARED_LAYERS | {
    r"\.translation$": ".shift",
    r"\.conv_(pre|post)\.": r".\1.",
    r"^flow\.flows\.": "flow.",
    r"^waveform_decoder\.": "decoder.",
    r"\.ups\.": ".upsamples.",
    r"\.resblocks\.(\d+)\.convs1?\.": r".blocks.\1.dilated.",
    r"\.resblocks\.(\d+)\.convs2\.": r".blocks.\1.plain.",
    r"^posterior_encoder\.": "scaffold.posterior.",
    r"^disc\.nets\.": "scaffold.discriminator.",
}
STOCHASTIC = {
    r"^duration_predictor\.(pre|convs|proj)\.": r"duration_predictor.text.\1.",
    r"^duration_predictor\.post_(pre|convs|proj)\.": r"scaffold.durations.durations.\1.",
    r"^duration_predictor\.post_flows\.": "scaffold.durations.flows.",
    r"^duration_predictor\.flows\.1\.": "scaffold.durations.first_coupling.",
    r"\.flows\.0\.": ".affine.",
    r"^(duration_predictor)\.flows\.(\d+)": lambda m: f"{m[1]}.couplings.{int(m[2]) - 2}",
    r"\.flows\.(\d+)": lambda m: f".couplings.{int(m[1]) - 1}",
    r"\.convs\.convs_sep\.(\d+)": r".layers.\1.depthwise",
    r"\.convs\.convs_1x1\.(\d+)": r".layers.\1.pointwise",
    r"\.convs\.norms_1\.(\d+)": r".layers.\1.depthwise_norm",
    r"\.convs\.norms_2\.(\d+)": r".layers.\1.pointwise_norm",
}
NORMED = r"\.wavenet\.|^decoder\.(upsamples|blocks)\.|^scaffold\.discriminator\."


def vits_weights(tensors: Mapping[str, np.ndarray]) -> dict[str, Array]:
    """From Coqui's names and shapes to ours."""
    renamed = rename(tensors, COQUI)
    if "duration_predictor.pre.weight" in renamed:
        renamed = rename(renamed, STOCHASTIC)
    weights = squeeze_norms(with_weight_norm(renamed, NORMED))
    # A period discriminator's kernels are one column wide.
    return {name: x[..., 0] if x.ndim == 4 else x for name, x in weights.items()}


def vits_sizes(weights: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    """The `model` and `scaffold` settings that shapes show. A missing tensor is a KeyError."""

    def shape(name: str) -> tuple[int, ...]:
        return weights[name].shape

    n_symbols, channels = shape("text_encoder.embedding.weight")
    wide, _, encoder_size = shape("text_encoder.layers.0.widen.weight")
    decoder_channels, latent_channels, _ = shape("decoder.pre.weight")
    stochastic = "duration_predictor.affine.shift" in weights
    by_speaker = "decoder.speaker_proj.weight" in weights
    stages = range(count(weights, "decoder.upsamples"))
    blocks = range(count(weights, "decoder.blocks") // max(len(stages), 1))
    first = "duration_predictor.text.pre" if stochastic else "duration_predictor.convs.0"
    model = {
        "n_symbols": n_symbols,
        "channels": channels,
        "latent_channels": latent_channels,
        "speaker_channels": shape("decoder.speaker_proj.weight")[1] if by_speaker else 0,
        "encoder_layers": count(weights, "text_encoder.layers"),
        "encoder_heads": channels // shape("text_encoder.layers.0.attention.relative_keys")[1],
        "encoder_conv_channels": wide,
        "encoder_kernel_size": encoder_size,
        "stochastic_durations": stochastic,
        "duration_channels": shape(f"{first}.weight")[0],
        "durations_by_speaker": not by_speaker or "duration_predictor.speaker_proj.bias" in weights,
        "n_flows": count(weights, "flow"),
        "flow_layers": count(weights, "flow.0.wavenet.convs"),
        "flow_kernel_size": shape("flow.0.wavenet.convs.0.weight_v")[2],
        "decoder_channels": decoder_channels,
        "upsample_kernel_sizes": [shape(f"decoder.upsamples.{i}.weight_v")[2] for i in stages],
        "block_kernel_sizes": [shape(f"decoder.blocks.{i}.dilated.0.weight_v")[2] for i in blocks],
        "block_pairs": "decoder.blocks.0.plain.0.bias" in weights,
    }
    scaffold: dict[str, int] = {}
    if layers := count(weights, "scaffold.posterior.wavenet.convs"):
        size = shape("scaffold.posterior.wavenet.convs.0.weight_v")[2]
        scaffold |= {"posterior_layers": layers, "posterior_kernel_size": size}
    if count(weights, "scaffold.discriminator"):
        scaffold["discriminator_channels"] = shape("scaffold.discriminator.0.post.weight_v")[1]
    return {"model": model, "scaffold": scaffold}
