# ruff: noqa: RUF001
import string

import pytest

from parakeet import ParakeetError
from parakeet.checkpoints.symbols import coqui_text, piper_text
from parakeet.text.frontend import Frontend
from tests.text.support import written

LETTERS = string.ascii_uppercase + string.ascii_lowercase
VITS = {
    "characters_class": "TTS.tts.models.vits.VitsCharacters",
    "pad": "_",
    "characters": LETTERS,
    "punctuations": ";:,.!? ",
    "phonemes": "ʃə'ŋɪ'",
    "is_unique": True,
    "is_sorted": True,
}
GRAPHEMES = {
    "characters_class": "TTS.tts.utils.text.characters.Graphemes",
    "pad": "<PAD>",
    "eos": "<EOS>",
    "bos": "<BOS>",
    "blank": "<BLNK>",
    "characters": LETTERS[::-1],
    "punctuations": "!'(),-.:;? ",
    "is_unique": False,
    "is_sorted": True,
}
OLD = {"pad": "_", "eos": "~", "bos": "^", "characters": "ba ", "punctuations": "! "}
PIPER = {
    "espeak": {"voice": "en"},
    "phoneme_id_map": {"_": [0], "^": [1], "$": [2], "h": [20], "ˈ": [120], "a": [14], "ɪ": [74]},
}


def coqui(characters, **fields):
    config = {"text_cleaner": "basic_cleaners", "characters": characters} | fields
    return Frontend(*coqui_text(config, "config.json"))


def piper(**fields):
    return Frontend(*piper_text(PIPER | fields, "voice.onnx.json"))


def test_vits_keeps_the_configs_order_and_puts_the_blank_last():
    """These ids, and the next test's, are Coqui's own for the same tables."""
    reader = coqui(VITS, add_blank=True)
    ids = reader.encode("It's a calm day.")
    assert ids[1::2] == [42, 53, 65, 52, 7, 34, 7, 36, 34, 45, 46, 7, 37, 34, 58, 4]
    assert ids[::2] == [66] * 17
    assert reader.config.size == coqui(VITS).config.size == 67


def test_other_models_sort_their_letters():
    ids = [47, 30, 38, 43, 66, 31, 54, 66, 43, 44, 44, 43, 56]
    assert coqui(GRAPHEMES).encode("Rain by noon!") == ids
    blanks = coqui(GRAPHEMES, add_blank=True, enable_eos_bos_chars=True).encode("Rain by noon!")
    assert blanks == [2, 3, *(i for symbol in ids for i in (symbol, 3)), 1]


def test_old_configs():
    assert coqui(OLD).encode("a b~") == [4, 5, 3]
    assert coqui(None).encode("a b") == [29, 65, 30]
    reader = coqui(
        OLD | {"phonemes": "ɪˈhah"}, use_phonemes=True, phoneme_language="en", add_blank=True
    )
    assert reader.language == "en-us"
    # Sorted, once each and without stress; the blank comes after the table.
    assert reader.encode("Hi!") == [9, 4, 9, 3, 9, 5, 9, 7, 9]


def test_english_cleaners():
    reader = coqui(GRAPHEMES, text_cleaner="english_cleaners")
    assert written(
        reader, reader.encode('Mrs. Day & Co. sell ("twins"); $21 in 1905: well-known')
    ) == ("misess day and company sell twins, twenty one dollars in nineteen oh five, well known")


def test_phoneme_cleaners():
    table = VITS | {"phonemes": "ˈːɑɚɪɹɡʊθ"}
    reader = coqui(table, text_cleaner="phoneme_cleaners", use_phonemes=True, phonemizer="espeak")
    assert written(reader, reader.encode("Dr. Lee; 3. Go!")) == "dˈɑːktɚ lˈiː, θɹˈiː. ɡˈoʊ!"


@pytest.mark.parametrize(
    ("characters", "fields", "named"),
    [
        (VITS, {"use_phonemes": True, "phonemizer": "gruut"}, "gruut"),
        (VITS, {"use_phonemes": True, "use_espeak_phonemes": False}, "gruut"),
        (VITS, {"text_cleaner": "uroman_cleaners"}, "uroman_cleaners"),
        (VITS | {"characters_class": "my.Table"}, {}, "Table"),
        (None, {"use_phonemes": True}, "characters"),
        ({"pad": "_"}, {}, "characters"),
        (VITS | {"characters": 3}, {}, "malformed"),
    ],
)
def test_coqui_refusals(characters, fields, named):
    with pytest.raises(ParakeetError, match=rf"config\.json.*{named}"):
        coqui(characters, **fields)


def test_piper():
    assert piper().encode("high") == [1, 0, 20, 0, 120, 0, 14, 0, 74, 0, 2]
    reader = piper(
        phoneme_id_map=PIPER["phoneme_id_map"] | {"aɪ": [161]},
        vowel_clusters=[["a", "ɪ"]],
        phoneme_map={"h": ["a", "h"]},
    )
    assert reader.encode("high") == [1, 0, 14, 0, 20, 0, 120, 0, 161, 0, 2]


def test_pipers_text_voices_read_characters_and_its_marks_cannot_be_typed():
    assert piper(phoneme_type="text").encode("H$a^") == [1, 0, 20, 0, 14, 0, 2]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"phoneme_type": "pinyin"}, "pinyin"),
        ({"phoneme_id_map": {"a": [3]}}, "lacks '_'"),
        ({"phoneme_id_map": []}, "malformed"),
        ({"espeak": {}}, "lacks 'voice'"),
    ],
)
def test_piper_refusals(fields, named):
    with pytest.raises(ParakeetError, match=rf"voice\.onnx\.json.*{named}"):
        piper(**fields)
