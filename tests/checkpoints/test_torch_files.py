import pickle
import random
import struct
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

from parakeet import ParakeetError
from parakeet.checkpoints.pickles import Placeholder
from parakeet.checkpoints.torch_files import read_torch
from tests.support import REFERENCE

FILES = REFERENCE / "torch"
GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
TENSORS = {
    "grid": GRID,
    "transposed": GRID.T,
    "strided": GRID[1:, 1::2],
    "expanded": np.full((2, 3), 12, np.float32),
    "empty": np.zeros((0, 3), np.float32),
    "scalar": np.array(5),
    "parameter": np.float32([0.25, -0.5]),
    "tagged": np.float32([7]),
} | {
    kind: np.array([0, 1, 100], kind.replace("bfloat16", "float32"))
    for kind in ("float16", "bfloat16", "float64", "int8", "uint8", "int16", "int32", "bool")
}

both_formats = pytest.mark.parametrize("name", ["zip.pth", "old.pth"])


def assert_tensors(content):
    assert list(content["model"]) == list(TENSORS)
    for name, expected in TENSORS.items():
        np.testing.assert_array_equal(content["model"][name], expected, strict=True)


def rezipped(path, change, compression=zipfile.ZIP_STORED):
    """The zip sample with each member passed through `change(name, data)`; None drops it."""
    with zipfile.ZipFile(FILES / "zip.pth") as old, zipfile.ZipFile(path, "w", compression) as new:
        for name in old.namelist():
            if (data := change(name.partition("/")[2], old.read(name))) is not None:
                new.writestr(name, data)
    return path


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@both_formats
def test_tensors(name):
    content = read_torch(FILES / name)
    assert_tensors(content)
    assert np.shares_memory(content["model"]["grid"], content["model"]["strided"])


@both_formats
def test_plain_data_and_the_items_of_dict_subclasses(name):
    content = read_torch(FILES / name)
    assert content["hyper_parameters"] == {
        "rates": (8, 8, 4),
        "name": "é",
        "size": (4, 6),
        "seed": None,
        "dataset": [Placeholder("pathlib.PosixPath")],
    }
    np.testing.assert_equal(
        content["numpy"], [0.5, np.arange(3), Placeholder("an array of object")]
    )
    [state] = content["optimizer_states"][0].values()
    assert state["exp_avg"].tolist() == [1.5, 2.5, 3.5]


@both_formats
def test_nothing_that_a_file_names_is_imported_or_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [thing.name for thing in read_torch(FILES / name)["foreign"]] == [
        "TTS.utils.radam.RAdam",
        "collections.Counter",
        "argparse.Namespace",
        "collections.deque",
        "torch.float32",
        "posix.mkdir",
    ]
    assert not any(tmp_path.iterdir())
    assert not {"torch", "TTS", "pytorch_lightning"} & sys.modules.keys()


def test_optimizer_state_is_not_read(tmp_path, peak_memory):
    count, moment = 4_000_000, np.float32([1.5, 2.5, 3.5]).tobytes()
    with zipfile.ZipFile(FILES / "zip.pth") as archive:
        pickled = archive.read("zip/data.pkl")
    at = pickled.index(b"K\x03t", pickled.index(b"exp_avg"))  # the length of its storage
    changed = {
        pickled: pickled[:at] + b"J" + struct.pack("<i", count) + pickled[at + 2 :],
        moment: moment.ljust(4 * count, b"\0"),
    }
    path = rezipped(tmp_path / "big.ckpt", lambda _, data: changed.get(data, data))
    path.write_bytes(path.read_bytes().replace(moment, bytes(12)))  # a checksum would notice
    changed.clear()
    tracemalloc.reset_peak()
    assert_tensors(read_torch(path))
    assert peak_memory() < count


def test_a_damaged_weight_is_noticed(tmp_path):
    path = tmp_path / "x.pth"
    path.write_bytes((FILES / "zip.pth").read_bytes().replace(GRID.tobytes(), (-GRID).tobytes()))
    with pytest.raises(ParakeetError, match=r"x\.pth is cut off, damaged.*checksum"):
        read_torch(path)


@both_formats
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    whole = (FILES / name).read_bytes()
    for length in [0, 1, len(whole) - 1, *random.Random(0).sample(range(len(whole)), 100)]:
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(ParakeetError, match=f"{name} is cut off"):
            read_torch(tmp_path / name)


@both_formats
def test_damage_anywhere_is_refused_or_harmless(name, tmp_path, peak_memory):
    whole, rng, refused = (FILES / name).read_bytes(), random.Random(0), 0
    for trial in range(150):
        damaged, path = bytearray(whole), tmp_path / f"{trial}-{name}"
        damaged[rng.randrange(len(whole))] ^= rng.randrange(1, 256)
        path.write_bytes(damaged)
        try:
            content = read_torch(path)
        except ParakeetError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            if name == "zip.pth":  # the older format has no checksums
                assert_tensors(content)
    assert refused > 30
    assert peak_memory() < 10_000_000


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"K\x04K\x06\x86", b"K\x05K\x06\x86"),  # the grid's shape, one row too long
        (b"K\x06K\x01\x86", b"J\xfa\xff\xff\xffK\x01\x86"),  # its strides, backwards
        (b"K\x02K\x03\x86", b"K\x02J\xff\xff\xff\x7f\x86"),  # a shape with strides of 0
        (b"K\x18", b"J\xff\xff\xff\x7f"),  # the length of its storage
        (b"q\x00", b"r\xff\xff\xff\x0f"),  # a number in the pickle's memo
        (b"X\x05\x00\x00\x00model", b"\x96\xff\xff\xff\x7f\0\0\0\0model"),  # a string's length
    ],
)
def test_sizes_that_the_file_does_not_hold(old, new, tmp_path, peak_memory):
    def change(name, data):
        return data.replace(old, new, 1) if name == "data.pkl" else data

    (tmp_path / "old.pth").write_bytes((FILES / "old.pth").read_bytes().replace(old, new, 1))
    for path in (rezipped(tmp_path / "zip.pth", change), tmp_path / "old.pth"):
        with pytest.raises(ParakeetError, match="damaged"):
            read_torch(path)
    assert peak_memory() < 10_000_000


@pytest.mark.parametrize(
    ("member", "data", "cause"),
    [
        ("data/0", None, "storage 0 is missing"),
        ("data.pkl", None, "a zip that torch.save did not write"),
        ("byteorder", b"big", "big-endian"),
    ],
)
def test_zips_that_we_cannot_read(member, data, cause, tmp_path):
    with pytest.raises(ParakeetError, match=cause):
        read_torch(rezipped(tmp_path / "x.pth", lambda name, old: data if name == member else old))


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "plain.pth").write_bytes(pickle.dumps({"model": {}}))
    (tmp_path / "page.pth").write_text("<!DOCTYPE html>\n<title>Not found</title>")
    rezipped(tmp_path / "packed.pth", lambda _, data: data, zipfile.ZIP_DEFLATED)
    for path, cause in {
        FILES / "layer.pth": r"holds a torch\.nn\.modules\.linear\.Linear.*state_dict",
        tmp_path / "plain.pth": "torch.save did not write it",
        tmp_path / "page.pth": "not a checkpoint",
        tmp_path / "packed.pth": "zipped again",
        tmp_path / "absent.pth": "No such file",
    }.items():
        with pytest.raises(ParakeetError, match=f"{path.name}.*{cause}"):
            read_torch(path)
