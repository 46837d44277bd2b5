"""Tiny voices, and files of them as Piper would publish them."""

import json
import re

import numpy as np
import onnx

from parakeet.checkpoints.torch_files import read_torch
from parakeet.engine.devices import import_paddle
from parakeet.models.registry import Model, new_network, weights_of
from parakeet.models.vits.config import VITSConfig
from parakeet.text.config import TextConfig
from parakeet.text.frontend import Frontend
from tests.support import REFERENCE

NETWORK = {
    "channels": 8,
    "latent_channels": 8,
    "encoder_layers": 1,
    "encoder_conv_channels": 8,
    "duration_channels": 8,
    "n_flows": 2,
    "flow_layers": 2,
    "decoder_channels": 16,
    "upsample_factors": [16, 16],
    "upsample_kernel_sizes": [32, 16],
    "block_kernel_sizes": [3, 5],
    "block_dilations": [[1, 2], [2, 6]],
    "block_pairs": False,
}
SCAFFOLD = {"posterior_layers": 1, "discriminator_channels": 16, "discriminator_periods": [3]}
PANGRAM = "Hello there, the quick brown fox jumps over a lazy dog. Sentence 0 1 2 3 4 in short!"


def tiny_voice(scaffold=False, **network):
    """A VITS that reads English phonemes, with random weights and no layer that is all zero."""
    text = TextConfig().with_symbols(Frontend(TextConfig(), "en-us").symbols(PANGRAM))
    config = VITSConfig(model=NETWORK | network, scaffold=SCAFFOLD, text=text)
    import_paddle().seed(0)
    weights, rng = weights_of(new_network("vits", config, scaffold)), np.random.default_rng(0)
    for weight in weights.values():
        if not weight.any():
            weight += 0.2 * rng.standard_normal(weight.shape, np.float32)
    return Model("vits", config, weights)


def piper_names():
    """The tensors of the `vits` reference case under Piper's names, and a config for them."""
    rules = {
        r"^text_encoder": "enc_p",
        r"^posterior_encoder": "enc_q",
        r"^waveform_decoder": "dec",
        r"^flow\.flows\.(\d)": lambda m: f"flow.flows.{2 * int(m[1])}",
        r"^(duration_predictor\.\w*flows)\.([1-9])": lambda m: f"{m[1]}.{2 * int(m[2]) - 1}",
        r"^duration_predictor": "dp",
        r"translation$": "m",
        r"log_scale$": "logs",
    }
    tensors = {}
    for name, tensor in read_torch(REFERENCE / "vits/model_file.pth")["model"].items():
        for pattern, replacement in rules.items():
            name = re.sub(pattern, replacement, name)
        tensors[name] = np.array(tensor)
    settings = {
        "audio": {"sample_rate": 22050},
        "espeak": {"voice": "en-us"},
        "inference": {"noise_scale": 0.5, "noise_w": 0.25, "length_scale": 1},
        "phoneme_id_map": {symbol: [index] for index, symbol in enumerate("_^$ .həl")},
    }
    return tensors, settings


def write_piper_onnx(path):
    """Has what an export leaves: no training parts, no weight norm, and some names lost."""
    tensors, settings = piper_names()
    for name in [name for name in tensors if name.endswith("weight_g")]:
        gain, kernel = tensors.pop(name), tensors.pop(name[:-1] + "v")
        tensors[name[:-2]] = gain * kernel / np.linalg.norm(kernel, axis=(1, 2), keepdims=True)
    tensors = {n: x for n, x in tensors.items() if not re.match(r"enc_q|dp\.(post|flows\.1\.)", n)}
    tensors["sid"] = tensors.pop("enc_p.emb.weight")
    tensors["onnx::Exp_1"] = -tensors.pop("dp.flows.0.logs")
    node = onnx.helper.make_node
    nodes = [node("Gather", ["sid", "input"], ["x"]), node("Exp", ["onnx::Exp_1"], ["y"])]
    for bias in [name for name in tensors if re.match(r"(flow|dec)\..*bias", name)]:
        weight, last = bias.replace("bias", "weight"), bias.split(".")[-2]
        if ".enc." in weight:
            tensors[lost := f"onnx::Conv_{len(nodes)}"] = tensors.pop(weight)
            weight = lost
        stride = [8, 8, 2, 2][int(last)] if ".ups." in bias else 1
        dilation = [1, 3, 5][int(last)] if ".convs1." in bias else 1
        kind = "ConvTranspose" if ".ups." in bias else "Conv"
        nodes.append(node(kind, ["x", weight, bias], ["z"], strides=[stride], dilations=[dilation]))
    stored = [onnx.numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "voice", [], [], stored)), path)
    path.with_name(f"{path.name}.json").write_text(json.dumps(settings))
    return path
