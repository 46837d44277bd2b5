"""Imports WaveFlow from the original Parakeet (0.2 and later) and from PaddleSpeech."""

import re
from pathlib import Path

from parakeet.checkpoints.pickles import read_arrays
from parakeet.checkpoints.renaming import rename, with_weight_norm
from parakeet.errors import ParakeetError
from parakeet.models.registry import Model
from parakeet.models.waveflow.config import WaveFlowConfig
from parakeet.yaml_file import read_yaml

RENAMED = {r"^encoder\.": "conditioner.", r"^decoder\.": "flows.", r"\.resnet\.": ".layers."}


def import_waveflow(path: Path) -> Model:
    arrays = read_arrays(path)
    if any(re.search(r"WaveFlowModule|flow_\d|in_layer|res_skip", name) for name in arrays):
        raise ParakeetError(
            f"{path} is a WaveFlow from before Parakeet 0.2, a layout that is not read. "
            "`waveflow-ljspeech` is the later official release"
        )
    if not any(re.match(r"decoder\.\d+\.resnet\.", name) for name in arrays):
        raise ParakeetError(f"{path} is not a WaveFlow, the only kind of .pdparams that is read")

    # The generated tensors are row permutations, which the config determines.
    arrays = {n: x for n, x in arrays.items() if not n.startswith("decoder.generated_tensor")}
    weights = with_weight_norm(rename(arrays, RENAMED), r"^(?!.*output_proj)")
    return Model("waveflow", _config(path), weights, str(path))


def _config(path: Path) -> WaveFlowConfig:
    """A release has its config beside the weights; a run folder, above `checkpoints/`."""
    folder = path.absolute().parent
    for place in [folder, folder.parent] if folder.name == "checkpoints" else [folder]:
        if (file := place / "config.yaml").is_file():
            values = read_yaml(file)
            if isinstance(data := values.get("data"), dict) and "f_max" in data:  # early spelling
                data["fmax"] = data.pop("f_max")
            return WaveFlowConfig.checked(values, file)
    raise ParakeetError(f"{path} needs the config.yaml that it was published with, beside it")
