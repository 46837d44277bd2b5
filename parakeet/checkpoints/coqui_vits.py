"""Coqui's VITS."""

import numpy as np

from parakeet.checkpoints.coqui_settings import Converted, Release
from parakeet.checkpoints.vits_weights import vits_sizes, vits_weights
from parakeet.errors import ParakeetError

UNREAD = {
    "use_language_embedding": "several languages",
    "encoder_sample_rate": "an encoder at another sample rate",
}


def convert(release: Release, tensors: dict[str, np.ndarray]) -> Converted:
    given = release.settings["model_args"]
    for key, what in UNREAD.items():
        if given.get(key):
            raise ParakeetError(f"{release.path} is a VITS with {what} ({key}), which is not read")
    if given.get("use_spectral_norm_disriminator"):  # ours has none; training learns one anew
        tensors = {name: x for name, x in tensors.items() if not name.startswith("disc.")}
    weights = vits_weights(tensors)
    sizes = vits_sizes(weights)
    model, scaffold = sizes["model"], sizes["scaffold"]
    model |= {
        "upsample_factors": given["upsample_rates_decoder"],
        "block_dilations": [
            dilations[: 3 if model["block_pairs"] else 2]  # all that Coqui's blocks use
            for dilations in given["resblock_dilation_sizes_decoder"]
        ],
        "flow_dilation_rate": given["dilation_rate_flow"],
    }
    scaffold["posterior_dilation_rate"] = given["dilation_rate_posterior_encoder"]
    if periods := given.get("periods_multi_period_discriminator"):
        scaffold["discriminator_periods"] = periods
    synthesis = {
        "noise_scale": given["inference_noise_scale"],
        "duration_noise_scale": given["inference_noise_scale_dp"],
        "length_scale": given["length_scale"],
        "max_frames": given.get("max_inference_len") or 0,
    }
    values, weights = release.voice(model, weights)
    return values | {"scaffold": scaffold, "synthesis": synthesis}, weights
