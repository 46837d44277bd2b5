"""What Coqui's models have in common beside their weights: mel recipe, text and speakers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from parakeet.audio.mel import MelRecipe
from parakeet.audio.signal import Array
from parakeet.checkpoints.pickles import read_saved_dict
from parakeet.checkpoints.renaming import expecting
from parakeet.checkpoints.symbols import coqui_text
from parakeet.checkpoints.torch_files import read_torch
from parakeet.errors import ParakeetError
from parakeet.models.config import speaker_names
from parakeet.storage import read_json

Converted = tuple[dict[str, Any], dict[str, Array]]  # our settings, and our weights


@dataclass(frozen=True)
class Release:
    path: Path  # of the weights
    settings: dict[str, Any]

    def given(self, key: str, default: Any = None) -> Any:
        """Each model keeps its settings at the top or under `model_args`."""
        return (self.settings.get("model_args") or {}).get(key) or self.settings.get(key) or default

    def recipe(self) -> dict[str, Any]:
        audio = self.settings["audio"]
        rate, window, hop = (audio.get(key) for key in ("sample_rate", "win_length", "hop_length"))
        if not hop:
            window = int(audio["frame_length_ms"] / 1000 * rate)
            hop = int(window * audio["frame_shift_ms"] / audio["frame_length_ms"])
        n_fft = audio.get("fft_size") or 2 * (audio["num_freq"] - 1)
        values = {
            "sample_rate": rate,
            "n_fft": n_fft,
            "win_length": window or n_fft,
            "hop_length": hop,
            "n_mels": audio["num_mels"],
            "fmin": audio.get("mel_fmin") or 0,
            "fmax": audio.get("mel_fmax") or rate / 2,
            "peak": 0,
        }
        # VITS makes its mels itself, and newer configs of it lack the other fields.
        if str(self.settings.get("model")).lower() == "vits" or "signal_norm" not in audio:
            return values | {"framing": "whole", "power_floor": 1e-6}
        if not audio.get("do_amp_to_db_mel", True):
            raise ParakeetError(f"{self.path} takes mels without logarithms, which is not read")
        return (
            values
            | self._normalisation(audio)
            | {
                "peak": 0.95 if audio.get("do_sound_norm") else 0,
                "preemphasis": audio.get("preemphasis") or 0,
                "framing": "centred",
                # Configs too old to name their logarithm were trained with the higher floor.
                "mel_floor": 1e-8 if "log_func" in audio else 1e-5,
                "log_base": math.e if audio.get("log_func") == "np.log" else 10,
            }
        )

    def _normalisation(self, audio: dict[str, Any]) -> dict[str, Any]:
        gain = audio.get("spec_gain", 20)
        if not audio.get("signal_norm"):
            return {"mel_scale": [gain]}
        if audio.get("stats_path"):
            if not (file := self._beside(audio["stats_path"], "scale_stats.npy")):
                raise ParakeetError(f"{self.path} needs its scale_stats.npy beside it")
            stats = read_saved_dict(file)
            mean, deviation = stats["mel_mean"].astype(float), stats["mel_std"].astype(float)
            return {"mel_scale": list(gain / deviation), "mel_offset": list(-mean / deviation)}
        top, quietest = audio.get("max_norm") or 1, audio.get("min_level_db") or 0
        bottom = -top if audio.get("symmetric_norm") else 0
        slope = (top - bottom) / -quietest
        return {
            "mel_scale": [gain * slope],
            "mel_offset": [top - (audio.get("ref_level_db") or 0) * slope],
            "mel_limits": (bottom, top) if audio.get("clip_norm", True) else None,
        }

    def voice(self, model: dict[str, Any], weights: dict[str, Array]) -> Converted:
        """Adds the text, the recipe and the speakers to a voice's `model` section and weights."""
        text, language = coqui_text(self.settings, self.path)
        d_vectors = bool(model["speaker_channels"]) and "speakers.weight" not in weights
        if d_vectors:
            vectors = _mean_vectors(self._speaker_file("d_vector_file"))
            speakers = tuple(vectors)
            if vectors:
                weights = weights | {"speakers.weight": np.stack(list(vectors.values()))}
        else:
            rows = len(weights.get("speakers.weight", ()))
            listed = self._speaker_file("speakers_file") if rows else {}
            in_config = {name: i for i, name in enumerate(self.settings.get("speakers") or [])}
            speakers = speaker_names(listed or in_config, rows)
        return {
            "data": self.recipe() | {"language": language},
            "model": model | {"speakers": speakers, "d_vectors": d_vectors},
            "text": text,
        }, weights

    def _speaker_file(self, key: str) -> dict[str, Any]:
        named = self.given(key, [])
        usual = ["speaker_ids.json"] * (key == "speakers_file") + ["speakers.json", "speakers.pth"]
        if not (file := self._beside(*([named] if isinstance(named, str) else named), *usual)):
            return {}
        return read_json(file) if file.suffix == ".json" else read_torch(file)

    def _beside(self, *names: str) -> Path | None:
        """A config names a file where it lay in training; a release has it beside the weights."""
        files = (self.path.parent / PureWindowsPath(name).name for name in names)
        return next(filter(Path.is_file, files), None)


def read_recipe(file: Path) -> MelRecipe:
    """From a config, or from its `audio` block alone."""
    settings = read_json(file)
    with expecting("Coqui config", file):
        values = Release(file, {"audio": settings} | settings).recipe()
    return MelRecipe.checked(values, file)


def _mean_vectors(clips: dict[str, Any]) -> dict[str, Array]:
    """Each speaker's mean d-vector, at unit length."""
    by_speaker = defaultdict(list)
    for clip in clips.values():
        by_speaker[clip["name"].strip()].append(clip["embedding"])
    means = {
        name: np.mean(by_speaker[name], axis=0, dtype=np.float32) for name in sorted(by_speaker)
    }
    return {name: np.asarray(mean / np.linalg.norm(mean)) for name, mean in means.items()}
