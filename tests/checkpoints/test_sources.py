import dataclasses
import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import parakeet
from parakeet import ParakeetError
from parakeet.checkpoints import sources
from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.checkpoints.pickles import read_arrays
from parakeet.checkpoints.sources import open_model
from tests.support import REFERENCE, tiny_model


def assert_same(model, other):
    assert model.config == other.config
    np.testing.assert_equal(model.weights, other.weights)


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(REFERENCE / "waveflow-b", tmp_path / "release")


def repickle(release, arrays):
    (release / "step-100.pdparams").write_bytes(pickle.dumps(arrays))


def test_a_checkpoint_holds_the_whole_model(checkpoint):
    assert_same(open_model(checkpoint), tiny_model())


def test_a_release_opens_as_a_folder_a_file_a_stem_a_zip_or_converted(release, tmp_path, cli):
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "release")
    converted = tmp_path / "one.safetensors"
    assert cli("convert", archive, "-o", converted).status == 0
    for source in (release / "step-100.pdparams", release / "step-100", archive, converted):
        assert_same(open_model(source), open_model(release))
    assert "exists already" in cli("convert", archive, "-o", converted).err


def test_an_original_run_folder_means_its_latest_step(release):
    (release / "checkpoints").mkdir()
    (release / "step-100.pdparams").rename(release / "checkpoints/step-100.pdparams")
    (release / "checkpoints/step-99.pdparams").touch()
    assert open_model(release).source.endswith("step-100.pdparams")


def test_a_folder_of_several_models_is_ambiguous(release, tmp_path):
    shutil.copytree(release, tmp_path / "other")
    with pytest.raises(ParakeetError, match="several checkpoints"):
        open_model(tmp_path)


def test_a_path_wins_over_the_catalogue_only_if_it_holds_a_checkpoint(
    checkpoint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "griffin-lim").mkdir()
    assert open_model("griffin-lim").kind == "griffin-lim"
    shutil.copy(checkpoint, tmp_path / "griffin-lim")
    assert open_model("griffin-lim").kind == "waveflow"


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(ParakeetError, match="Did you mean waveflow-mini"):
        open_model("waveflow_mini")


def test_weights_without_weight_norm(release):
    expected = open_model(release).network().flows[0].layers[0].conv.weight.numpy()
    arrays = read_arrays(release / "step-100.pdparams")
    name = "decoder.0.resnet.0.conv.weight"
    del arrays[f"{name}_v"], arrays[f"{name}_g"]
    repickle(release, arrays | {name: expected})
    found = open_model(release).network().flows[0].layers[0].conv.weight.numpy()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_early_spelling_of_fmax(release):
    config = release / "config.yaml"
    config.write_text(config.read_text().replace("fmax: 8000", "f_max: 7600"))
    assert open_model(release).config.data.fmax == 7600


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("flow_0.in_layer_0.weight_v", r"before Parakeet 0\.2"),
        ("encoder.embed.weight", "not a WaveFlow"),
    ],
)
def test_other_kinds_are_refused_by_name(release, name, cause):
    repickle(release, {name: np.zeros(1)})
    with pytest.raises(ParakeetError, match=cause):
        open_model(release)


def test_a_missing_config(release):
    (release / "config.yaml").unlink()
    with pytest.raises(ParakeetError, match=r"config\.yaml"):
        open_model(release)


def test_cut_off_files(release, checkpoint, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", release)
    for path in (archive, release / "step-100.pdparams", shutil.copy(checkpoint, tmp_path)):
        os.truncate(path, os.path.getsize(path) - 100)
        with pytest.raises(ParakeetError, match=f"{os.path.basename(path)}.*cut off"):
            open_model(path)


@pytest.mark.parametrize("engine", ["auto", "paddle"])
def test_tensors_that_do_not_fit_are_all_named(tmp_path, engine):
    model = tiny_model()
    weights = model.weights | {"spare": np.zeros(1, np.float32)}
    weights["flows.0.output_proj.bias"] = np.zeros(3, np.float32)
    weights["flows.1.output_proj.bias"] = np.full(2, np.nan, np.float32)
    del weights["conditioner.0.bias"]
    path = tmp_path / "bad.safetensors"
    write_checkpoint(path, Checkpoint(dataclasses.replace(model, weights=weights)))
    with pytest.raises(ParakeetError) as refusal:
        parakeet.load(path, engine=engine)
    for part in ("spare has no", "bias is [3], not [2]", "bias holds NaN", "0.bias is missing"):
        assert part in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": "99"}, "version 99, newer"),
        ({"format": "pt"}, "not a checkpoint of Parakeet's"),
        ({"model": "tacotron"}, "'tacotron' model"),
        ({"config": "{"}, "damaged"),
        ({"config": json.dumps({"model": {"n_flows": 3}})}, "n_flows is 3"),
    ],
)
def test_headers_that_we_cannot_read(checkpoint, tmp_path, change, cause):
    metadata = safetensors.safe_open(checkpoint, "numpy").metadata() | change
    safetensors.numpy.save_file({}, tmp_path / "x.safetensors", metadata)
    with pytest.raises(ParakeetError, match=cause):
        open_model(tmp_path / "x.safetensors")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays(tmp_path, protocol):
    arrays = {"c": np.arange(6.0).reshape(2, 3), "big": np.arange(3, dtype=">i4")}
    arrays |= {"fortran": np.asfortranarray(arrays["c"]), "half": np.float16([1.5])}
    (tmp_path / "x").write_bytes(pickle.dumps(arrays | {"names": {"a": "b"}}, protocol))
    np.testing.assert_equal(read_arrays(tmp_path / "x"), arrays)


def test_a_pickle_runs_nothing(release, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    repickle(release, {"weight": MakesFolder()})
    with pytest.raises(ParakeetError, match="mkdir, which is not plain data"):
        open_model(release)
    assert not (tmp_path / "ran").exists()


def test_an_archive_stays_in_its_folder_and_under_the_limit(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr(f"../../../../../..{tmp_path}/escaped", "0123456789")
    with pytest.raises(ParakeetError, match=r"x\.zip holds no checkpoint"):
        open_model(tmp_path / "x.zip")
    assert not (tmp_path / "escaped").exists()
    monkeypatch.setattr(sources, "MAX_ARCHIVE_BYTES", 5)
    with pytest.raises(ParakeetError, match="more than"):
        open_model(tmp_path / "x.zip")
