"""Imports Coqui TTS's checkpoints: a weights file with its `config.json` beside it."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from parakeet.audio.signal import Array
from parakeet.checkpoints.renaming import expecting
from parakeet.checkpoints.symbols import coqui_text
from parakeet.checkpoints.torch_files import read_torch
from parakeet.checkpoints.vits_weights import vits_sizes, vits_weights
from parakeet.errors import ParakeetError
from parakeet.models.config import speaker_names
from parakeet.models.registry import Model
from parakeet.models.vits.config import VITSConfig
from parakeet.storage import read_json

UNREAD_VITS = {
    "use_language_embedding": "several languages",
    "encoder_sample_rate": "an encoder at another sample rate",
}


def import_coqui(path: Path) -> Model:
    file = path.with_name("config.json")
    if not file.is_file():
        raise ParakeetError(f"{path} needs the config.json that it was published with, beside it")
    settings = read_json(file)
    kind = settings.get("model") or settings.get("generator_model")
    if str(kind).lower() != "vits":
        raise ParakeetError(f"{path} is Coqui's {kind!r} model; of its models, only VITS is read")
    with expecting("Coqui VITS", path):
        return _vits(path, read_torch(path)["model"], settings)


def _vits(path: Path, tensors: dict[str, np.ndarray], settings: dict[str, Any]) -> Model:
    given, audio = settings["model_args"], settings["audio"]
    for key, what in UNREAD_VITS.items():
        if given.get(key):
            raise ParakeetError(f"{path} is a VITS with {what} ({key}), which is not read")
    if given.get("use_spectral_norm_disriminator"):  # ours has none; training learns one anew
        tensors = {name: x for name, x in tensors.items() if not name.startswith("disc.")}
    text, language = coqui_text(settings, path)
    weights = vits_weights(tensors)
    values: dict[str, Any] = vits_sizes(weights)

    d_vectors = bool(values["model"]["speaker_channels"]) and "speakers.weight" not in weights
    if d_vectors:
        vectors = _mean_vectors(_speaker_file(path, settings, "d_vector_file"))
        speakers = tuple(vectors)
        weights |= {"speakers.weight": np.stack(list(vectors.values()))} if vectors else {}
    else:
        rows = len(weights.get("speakers.weight", ()))
        listed = _speaker_file(path, settings, "speakers_file") if rows else {}
        speakers = speaker_names(
            listed or {n: i for i, n in enumerate(settings.get("speakers") or [])}, rows
        )
    values["model"] |= {
        "speakers": speakers,
        "d_vectors": d_vectors,
        "upsample_factors": given["upsample_rates_decoder"],
        "block_dilations": [
            dilations[: 3 if values["model"]["block_pairs"] else 2]  # all that Coqui's blocks use
            for dilations in given["resblock_dilation_sizes_decoder"]
        ],
        "flow_dilation_rate": given["dilation_rate_flow"],
    }
    values["scaffold"]["posterior_dilation_rate"] = given["dilation_rate_posterior_encoder"]
    if periods := given.get("periods_multi_period_discriminator"):
        values["scaffold"]["discriminator_periods"] = periods
    values["data"] = {
        **{key: audio[key] for key in ("sample_rate", "win_length", "hop_length")},
        "n_fft": audio["fft_size"],
        "n_mels": audio["num_mels"],
        "fmin": audio.get("mel_fmin") or 0,
        "fmax": audio.get("mel_fmax") or audio["sample_rate"] / 2,
        "language": language,
    }
    values["synthesis"] = {
        "noise_scale": given["inference_noise_scale"],
        "duration_noise_scale": given["inference_noise_scale_dp"],
        "length_scale": given["length_scale"],
        "max_frames": given.get("max_inference_len") or 0,
    }
    return Model("vits", VITSConfig.checked(values | {"text": text}, path), weights, str(path))


def _speaker_file(path: Path, settings: dict[str, Any], key: str) -> dict[str, Any]:
    """A config names the file where it lay in training; a release has it beside the weights."""
    named = settings["model_args"].get(key) or settings.get(key) or []
    names = [PureWindowsPath(name).name for name in ([named] if isinstance(named, str) else named)]
    usual = ["speaker_ids.json"] * (key == "speakers_file") + ["speakers.json", "speakers.pth"]
    for file in (path.parent / name for name in names + usual):
        if file.is_file():
            return read_json(file) if file.suffix == ".json" else read_torch(file)
    return {}


def _mean_vectors(clips: dict[str, Any]) -> dict[str, Array]:
    """Each speaker's mean d-vector, at unit length."""
    by_speaker = defaultdict(list)
    for clip in clips.values():
        by_speaker[clip["name"].strip()].append(clip["embedding"])
    means = {
        name: np.mean(by_speaker[name], axis=0, dtype=np.float32) for name in sorted(by_speaker)
    }
    return {name: np.asarray(mean / np.linalg.norm(mean)) for name, mean in means.items()}
