"""Whatever a file holds, our readers give a result or a ParakeetError.

`pytest tests/test_parsers.py --hypothesis-profile long` tries far more.
"""

import contextlib
import io
import json
import shutil
import zipfile

import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from parakeet import ParakeetError
from parakeet.checkpoints.pickles import read_arrays, read_saved_dict
from parakeet.checkpoints.sources import open_model
from parakeet.checkpoints.torch_files import read_torch
from parakeet.data.corpus import read_corpus
from parakeet.training.settings import resolve_config
from tests.support import REFERENCE, ROOT, write_corpus

EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8)), min_size=1, max_size=3
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([0, 1, -1, 3, 10**12])
    | st.floats()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


def edited(content, edits, within):
    """Each edit replaces a few bytes among the first `within`."""
    for share, count, new in edits:
        place = int(share * min(within, len(content)))
        content = content[:place] + new + content[place + count :]
    return content


def fresh(path, content):
    path.unlink(missing_ok=True)  # the last one may still be mapped
    path.write_bytes(content)
    return path


def with_one_value_changed(settings, data):
    holder = settings
    while isinstance(holder[key := data.draw(st.sampled_from(sorted(holder)))], dict):
        if not (holder[key] and data.draw(st.integers(0, 5))):
            break
        holder = holder[key]
    holder[key] = data.draw(VALUES)
    return json.dumps(settings)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("torch/zip.pth", read_torch),
        ("wavegrad-b/model_file.pth", read_torch),
        ("waveflow-b/step-100.pdparams", read_arrays),
        ("wavegrad-b/scale_stats.npy", read_saved_dict),
    ],
)
@given(edits=EDITS)
def test_damaged_pickles(scratch, name, read, edits):
    path = fresh(scratch / "file", edited((REFERENCE / name).read_bytes(), edits, 6000))
    try:
        read(path)
    except ParakeetError as error:
        assert str(path) in str(error)


@given(edits=EDITS)
def test_damaged_headers(scratch, checkpoint, edits):
    with contextlib.suppress(ParakeetError):
        model = open_model(
            fresh(scratch / "a.safetensors", edited(checkpoint.read_bytes(), edits, 3000))
        )
        assert model.network().state_dict().keys() == model.weights.keys()


@given(data=st.data())
def test_any_value_in_a_checkpoints_config(scratch, checkpoint, data):
    with safetensors.safe_open(checkpoint, "numpy") as file:
        metadata = file.metadata()
    metadata["config"] = with_one_value_changed(json.loads(metadata["config"]), data)
    content = safetensors.numpy.save(safetensors.numpy.load_file(checkpoint), metadata)
    with contextlib.suppress(ParakeetError):
        model = open_model(fresh(scratch / "b.safetensors", content))
        assert model.network().state_dict().keys() == model.weights.keys()


@pytest.mark.parametrize("name", ["glow-tts-dvectors", "align-tts", "wavegrad-b", "vits-speakers"])
@given(data=st.data())
def test_any_value_in_a_coqui_config(scratch, name, data):
    if not (folder := scratch / name).exists():
        shutil.copytree(REFERENCE / name, folder)
    settings = json.loads((REFERENCE / name / "config.json").read_text("utf-8"))
    (folder / "config.json").write_text(with_one_value_changed(settings, data))
    with contextlib.suppress(ParakeetError):
        assert open_model(folder).weights


@given(
    st.lists(st.sampled_from(["..", "/", "\\", "a", "C:", "escaped"]), min_size=1, max_size=6),
    EDITS,
    st.booleans(),
)
def test_archives_write_nothing_outside(scratch, parts, edits, damaged):
    (home := scratch / "deep/er/still").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("/".join(parts), "x" * 99)
    path = fresh(scratch / "a.zip", edited(content.getvalue(), edits * damaged, 999))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ParakeetError):
        patch.setattr("tempfile.tempdir", str(home))
        open_model(path)
    assert sorted((scratch / "deep").rglob("*")) == [home.parent, home]


@given(
    st.lists(
        st.sampled_from(
            [
                "clip0",
                "clip1",
                "../x",
                "wavs/",
                ".wav",
                *'|,;\t\r\n" \0\ufeff',
                "Hi there",
                "7",
                "text",
                "id",
            ]
        ),
        max_size=20,
    ),
    st.booleans(),
)
def test_any_metadata(scratch, pieces, transcribed):
    if not (folder := scratch / "corpus").exists():
        write_corpus(folder, 2)
    (folder / "metadata.csv").write_text("".join(pieces), "utf-8", newline="")
    with contextlib.suppress(ParakeetError):
        clips = read_corpus(folder, transcribed)
        assert clips
        assert all(
            clip.id in ("clip0", "clip1") and bool(clip.text) >= transcribed for clip in clips
        )


@given(edits=EDITS)
def test_damaged_configs(scratch, edits):
    content = edited((ROOT / "examples/wavegrad/config_small.yaml").read_bytes(), edits, 999)
    with contextlib.suppress(ParakeetError):
        assert resolve_config("wavegrad", fresh(scratch / "a.yaml", content), [], None, None).model
