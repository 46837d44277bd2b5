import pytest

from parakeet import ParakeetError
from parakeet.text.config import TextConfig


def test_new_symbols_follow_the_highest_id_in_sorted_order():
    assert TextConfig().size == 3
    first = TextConfig().with_symbols("cab")
    assert first.symbols == {"a": (3,), "b": (4,), "c": (5,)}
    assert first.with_symbols("za!").symbols == first.symbols | {"!": (6,), "z": (7,)}
    assert TextConfig(blank_id=9).with_symbols("a").size == 11


def test_round_trip():
    config = TextConfig(
        symbols={"a": (5, 6)},
        start_id=None,
        replacements=((";", ","),),
        vowel_clusters=("ai",),
        phoneme_map={"b": ("a", "a")},
    ).with_symbols('" \u0303')
    assert TextConfig.model_validate_json(config.model_dump_json()) == config
    assert TextConfig.model_validate(config.model_dump()) == config


@pytest.mark.parametrize("values", [{"input": "words"}, {"symbols": {"a": []}}, {"blank_id": -1}])
def test_wrong_settings_are_named(values):
    with pytest.raises(ParakeetError, match=next(iter(values))):
        TextConfig.checked(values, "config.yaml")
