"""Coqui's WaveGrad."""

import numpy as np

from parakeet.checkpoints.coqui_settings import Converted, Release
from parakeet.checkpoints.renaming import count, rename, with_weight_norm

NAMES = {
    r"^y_conv\.": "audio_conv.",
    r"^x_conv\.": "mel_conv.",
    r"^out_conv\.": "output.",
    r"^film\.": "films.",
    r"\.input_conv\.": ".pre.",
    r"\.output_conv\.": ".post.",
    r"\.res_block\.": ".shortcut.",
    r"\.main_block\.": ".convs.",
    r"\.out_block\.(\d)": lambda m: f".convs.{int(m[1]) + 2}",
}


def convert(release: Release, tensors: dict[str, np.ndarray]) -> Converted:
    weights = with_weight_norm(rename(tensors, NAMES), normed="^$")
    given = release.settings["model_params"]

    def widths(blocks: str) -> list[int]:
        return [len(weights[f"{blocks}.{i}.shortcut.bias"]) for i in range(count(weights, blocks))]

    model = {
        "upsample_factors": given["upsample_factors"],
        "up_dilations": given["upsample_dilations"],
        "mel_channels": len(weights["mel_conv.bias"]),
        "up_channels": widths("ublocks"),
        "down_channels": [len(weights["audio_conv.bias"]), *widths("dblocks")],
        "level_encoding": "coqui",
    }
    if schedule := release.settings.get("train_noise_schedule"):
        model["train_betas"] = (schedule["min_val"], schedule["max_val"])
        model["train_steps"] = schedule["num_steps"]
    return {"data": release.recipe(), "model": model}, weights
