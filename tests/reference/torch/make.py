"""Writes the files in this folder. Run it where PyTorch is installed."""

import argparse
import collections
import os
import pathlib
import sys
import types

import numpy as np
import torch

HERE = pathlib.Path(__file__).parent


def foreign(module, name, base):
    """A class that pickles under another project's name."""
    parts = module.split(".")
    for end in range(1, len(parts) + 1):
        sys.modules.setdefault(".".join(parts[:end]), types.ModuleType(".".join(parts[:end])))
    setattr(sys.modules[module], name, type(name, (base,), {"__module__": module}))
    return getattr(sys.modules[module], name)


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


grid = torch.arange(24.0).reshape(4, 6)
tagged = torch.tensor([7.0])
tagged.note = "an attribute"
model = collections.OrderedDict(
    grid=grid,
    transposed=grid.T,
    strided=grid[1:, 1::2],
    expanded=grid[2, :1].expand(2, 3),
    empty=torch.zeros(0, 3),
    scalar=torch.tensor(5),
    parameter=torch.nn.Parameter(torch.tensor([0.25, -0.5])),
    tagged=tagged,
)
for kind in "float16 bfloat16 float64 int8 uint8 int16 int32 bool".split():  # noqa: SIM905
    model[kind] = torch.tensor([0, 1, 100]).to(getattr(torch, kind))
model._metadata = {"": {"version": 1}}
moment = torch.tensor([1.5, 2.5, 3.5])
optimizer = foreign("TTS.utils.radam", "RAdam", object)()
optimizer.state = collections.defaultdict(dict, {grid: {"exp_avg": moment}})
content = {
    "model": model,
    "optimizer_states": [optimizer.state],
    "hyper_parameters": foreign("pytorch_lightning.utilities.parsing", "AttributeDict", dict)(
        rates=(8, 8, 4), name="é", size=grid.shape, seed=None, dataset=[pathlib.PosixPath("a/b")]
    ),
    "numpy": [np.float64(0.5), np.arange(3), np.array(["a"], object)],
    "foreign": [
        optimizer,
        collections.Counter(a=1),
        argparse.Namespace(a=1),
        collections.deque([1]),
        torch.float32,
        MakesFolder(),
    ],
}
torch.save(content, HERE / "zip.pth")
torch.save(content, HERE / "old.pth", _use_new_zipfile_serialization=False)
torch.save(
    torch.nn.Linear(1, 1, bias=False).apply(lambda m: m.weight.data.zero_()), HERE / "layer.pth"
)
