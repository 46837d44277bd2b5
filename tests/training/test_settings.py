import pytest

from parakeet import ParakeetError
from parakeet.training.settings import resolve_config
from tests.support import REFERENCE, tiny_model


@pytest.fixture
def resolve(tmp_path):
    def resolve(text, *opts, init=None):
        (tmp_path / "my.yaml").write_bytes(text.encode())
        return resolve_config("waveflow", tmp_path / "my.yaml", opts, init, None)

    return resolve


def test_numbers_and_words_as_people_type_them(resolve):
    text = "\ufefftraining:\r\n  lr: 2e-3\r\n  max_iteration: 3e4\r\nmodel:\r\ndata: {language: no}"
    config = resolve(text, "model.kernel_size", "[3, 5]", "training.save_interval", "1_000")
    assert (config.training.lr, config.training.max_iteration) == (0.002, 30000)
    assert (config.model.kernel_size, config.training.save_interval) == ((3, 5), 1000)
    assert config.data.language == "no"


def test_the_original_parakeets_config(resolve):
    assert resolve((REFERENCE / "waveflow-b/config.yaml").read_text()).model.n_group == 32


@pytest.mark.parametrize(
    ("text", "opts", "cause"),
    [
        ("model: {chanels: 8}", [], r"model\.chanels .*nearest is model\.channels"),
        ("", ["lr", "1"], r"nearest is training\.lr"),
        ("model: {upsample_factors: [16, 8]}", [], "multiply to 128.*hop_length is 256"),
        ("data: {sample_rate: 8000}", [], "fmax is 8000.*at most 4000"),
        ("model: {n_flows: 3}", [], "n_flows is .*multiple of 2"),
        ("model: {n_group: 12}", [], r"12.*\[8, 16, 32, 64, 128\]"),
        ("training: {lr: fast}", [], r"training\.lr is 'fast'"),
        ("training: {lr: 1}\ntraining: {seed: 1}", [], "line 2.*training is repeated"),
        ("data:\n\tn_mels: 80", [], r"my\.yaml, line 2"),
        ("- a list", [], "sections"),
        ("", ["training.lr"], "pairs"),
    ],
)
def test_mistakes(resolve, text, opts, cause):
    with pytest.raises(ParakeetError, match=cause):
        resolve(text, *opts)


def test_init_decides_the_network_and_recipe(resolve):
    init = tiny_model({"fmax": 7600})
    config = resolve("model: {channels: 99}\ndata: {batch_size: 3}", init=init)
    assert (config.model, config.data.fmax, config.data.batch_size) == (init.config.model, 7600, 3)
    with pytest.raises(ParakeetError, match="channels was 4 and is now 5"):
        resolve("", "model.channels", "5", init=init)


def test_null_leaves_a_setting_out():
    assert resolve_config("vits", None, ["text.blank_id", "null"], None, None).text.blank_id is None


def test_a_section_may_be_empty_but_a_value_may_not(tmp_path):
    (file := tmp_path / "a.yaml").write_text("data:\ntraining:\n  lr:\n")
    with pytest.raises(ParakeetError, match=r"settings:\n  training.lr is ''[^\n]*$"):
        resolve_config("waveflow", file, [], None, None)
