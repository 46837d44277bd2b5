"""Text as people type it."""

import unicodedata

import pytest

from parakeet import ParakeetError
from tests.text.support import frontend, said, typed

PHONEMES = frontend()
CHARACTERS = frontend(input="characters")
both = pytest.mark.parametrize("reader", [PHONEMES, CHARACTERS], ids=["phonemes", "characters"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("$3.50", "three dollars fifty cents"),
        ("$1 or £0.01", "one dollar or one penny"),
        ("€1,200,000", "one million two hundred thousand euros"),
        ("$2.5 million, $3bn", "two point five million dollars, three billion dollars"),
        ("1984", "nineteen eighty-four"),
        ("1905, 1900, 2005", "nineteen oh five, nineteen hundred, two thousand five"),
        ("the 1980s and 90s", "the nineteen eighties and nineties"),
        ("1914-1918", "nineteen fourteen to nineteen eighteen"),
        ("at 9:05 or 10:00", "at nine oh five or ten o'clock"),
        ("the 3rd, the 20th", "the third, the twentieth"),
        ("3.5 or .5", "three point five or point five"),
        ("1,000", "one thousand"),
        ("-5", "minus five"),
        ("7%", "seven percent"),
        ("Dr. Smith vs. Mr. Jones", "doctor smith versus mister jones"),
        ("St. Paul of Baker St. left", "saint paul of baker street left"),
        ("No. 5", "number five"),
    ],
)
def test_numbers_and_titles_are_said_as_a_reader_would(text, words):
    assert said(CHARACTERS, text) == [words]
    # espeak stresses and joins the words of a number in its own way.
    bare = str.maketrans("", "", " ˈˌ")
    (spoken,), (expected,) = said(PHONEMES, text), said(PHONEMES, words)
    assert spoken.translate(bare) == expected.translate(bare)


@both
@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Smith paid $3.50 for 1,000 of them.", "Was it 3.5?", "No!"],
        ["John F. Kennedy joined the U.S. Navy, e.g. No. 5.", "He left the U.S.", "Then he ran."],
        ['She said, "Go."', "(He did.)", "So did I.", "Mary stayed."],
        ["It has approx. five parts, etc. and more.", "It works."],
        ["hello there.", "ask dr. who.", "thanks"],
        ["Wait... what?", "Well...", "Fine."],
    ],
)
def test_sentences_end_only_where_they_should(reader, parts):
    assert typed(reader, " ".join(parts)) == parts


@both
def test_an_empty_line_ends_a_heading_but_not_half_a_sentence(reader):
    text = "Chapter One\r\n\r\nIt was\n\nlate."
    assert typed(reader, text) == ["Chapter One", "It was late."]


def test_other_languages():
    german = frontend("de")
    assert said(german, "Am 3. Oktober kam Dr. Klein. Gut.") == said(
        german, "Am 3. oktober kam Doktor Klein. Gut."
    )
    assert "dɾˈɪt" in said(german, "Am 3. Oktober")[0]  # noqa: RUF001
    assert said(frontend("fr"), "« Oui ? » Non !") == ["wˈi?", "nˈɔ̃!"]  # noqa: RUF001
    assert typed(frontend("cmn"), "你好。再见") == ["你 好。", "再 见"]
    assert [s[-1] for s in said(frontend("hi"), "नमस्ते। आप कैसे हैं?")] == [".", "?"]
    assert "(" not in said(frontend("fr"), "le football")[0]


@both
@pytest.mark.parametrize(
    ("fancy", "plain"),
    [
        ("“It\u2019s \u2018here\u2019,” he said.", "\"It's 'here',\" he said."),
        ("well—maybe", "well - maybe"),
        ("well \u2013 maybe", "well--maybe"),
        ("pages 3\u20135, well\u2011known", "pages 3-5, well-known"),
        (unicodedata.normalize("NFD", "a naïve café"), "a naïve café"),
        ("\ufeff one\ttwo\r\nthree\u00a0four \n", "one two three four"),
        ("so… ﬁne hy\u00adphen", "so... fine hyphen"),
        ("THIS IS IT, TELL US.", "this is it, tell us."),
        ("one\x00two\x01three\udc80", "one two three"),
    ],
)
def test_typography_makes_no_difference(reader, fancy, plain):
    assert reader.encode(fancy) == reader.encode(plain)
    assert said(reader, fancy) == said(reader, plain)


def test_capitals_among_small_letters_are_spelt():
    assert said(PHONEMES, "the US army") != said(PHONEMES, "the us army")


@both
@pytest.mark.parametrize("text", ["", " \n\t", "...", '?! -- "" (*)', "\u200b", "[[pause 1]]"])
def test_nothing_to_say_is_refused_at_once(reader, text):
    for call in (reader.read, reader.encode):
        with pytest.raises(ParakeetError, match="nothing to say"):
            call(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("B", "bee"),
        ("-hello", "hello"),
        ("<speak>hello", "speak hello"),
        ("<!-- hello -->", "hello"),
        ("😀", "grinning face"),
        ("[[hello", "hello"),
        ("! hello ! !", "hello"),
    ],
)
def test_odd_text_is_text(text, words):
    (spoken,) = said(PHONEMES, text)
    assert spoken.strip("!; ") == said(PHONEMES, words)[0]
