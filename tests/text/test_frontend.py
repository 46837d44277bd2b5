# ruff: noqa: RUF001
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parakeet import ParakeetError
from parakeet.text import espeak
from parakeet.text.config import TextConfig
from parakeet.text.frontend import MAX_IDS, Frontend, Pause, Sentence, WordSpan
from tests.text.support import frontend, said, sentences, sounds, typed, written

PHONEMES = frontend("en")
CHARACTERS = frontend(input="characters")
both = pytest.mark.parametrize("reader", [PHONEMES, CHARACTERS], ids=["phonemes", "characters"])


def test_a_new_voice_builds_its_table_from_its_text():
    config = TextConfig(input="characters")
    config = config.with_symbols(Frontend(config, "any language").symbols("Ab, é"))
    assert list(config.symbols) == [" ", ",", "a", "b", "e", "\u0301"]
    assert list(Frontend(config, "xx").read("Ab, é")) == [
        Sentence(
            (1, 0, 5, 0, 6, 0, 4, 0, 3, 0, 7, 0, 8, 0, 2),
            (WordSpan("Ab,", 2, 6), WordSpan("é", 10, 14)),
        )
    ]


def test_punctuation_among_phonemes():
    text = '"Yes," he said; (no). Go!'
    assert written(PHONEMES, PHONEMES.encode(text)) == "jˈɛs, hiː sˈɛd; nˈəʊ.ɡˈəʊ!"
    reader = frontend("en", punctuation="typed", stress=False)
    assert written(reader, reader.encode(text)) == '"jɛs," hiː sɛd; nəʊ. ɡəʊ!'


def test_verbatim_changes_encode_but_not_speech():
    reader = frontend("en", verbatim=True)
    assert written(reader, reader.encode("Dr. Li, $5")) == "dˈɒktə.lˈaɪ, dˈɒlə fˈaɪv"
    assert said(reader, "Dr. Li, $5") == ["dˈɒktə lˈaɪ, fˈaɪv dˈɒləz"]


def test_pipers_voices_get_no_marks_that_they_never_learnt():
    text = "मैं ठीक हूँ। आप कैसे हैं?"
    marked, plain = (said(frontend("hi", verbatim=verbatim), text) for verbatim in (False, True))
    assert marked == [f"{plain[0]}.", plain[1]]


def test_spans_when_words_multiply_and_merge():
    text = "Dr. Li paid $3.50 in the spring of the year 1984, for a hat."
    assert "ɪnðə spɹˈɪŋ ɒvðə" in said(PHONEMES, text)[0]
    assert sounds(PHONEMES, text) == [
        ("Dr.", "dˈɒktə"),
        ("Li", "lˈaɪ"),
        ("paid", "pˈeɪd"),
        ("$3.50", "θɹˈiː dˈɒləz fˈɪfti sˈɛnts"),
        ("in", "ɪn"),
        ("the", "ðə"),
        ("spring", "spɹˈɪŋ"),
        ("of", "ɒv"),
        ("the", "ðə"),
        ("year", "jˈiə"),
        ("1984,", "nˈaɪntiːn ˈeɪtifˈɔː"),
        ("for", "fəɹ"),
        ("a", "ə"),
        ("hat.", "hˈat"),
    ]


def test_a_merged_word_keeps_its_stress():
    assert sounds(PHONEMES, "There are apples.")[:2] == [("There", "ðeəɹ"), ("are", "ˌɑːɹ")]


def test_words_are_given_back_as_typed():
    assert typed(PHONEMES, "“It’s cafe\u0301—NO - WAY…”") == ["“It’s cafe\u0301— NO WAY…”"]


PIECES = [*"aI1 \n.,?-—'\"($%[]<你😀\x01\u0301", "Dr", " of the ", "1984", "[[pause 1]]", "w" * 70]


@both
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_spans_are_in_order_whatever_is_typed(reader, text):
    try:
        read = sentences(reader, f"So {text}")
    except ParakeetError as error:
        assert "gives phonemes" in str(error)
        return
    position = 0
    for sentence in read:
        assert len(sentence.ids) <= MAX_IDS
        assert all(2 <= word.start < word.stop < len(sentence.ids) for word in sentence.words)
        assert all(a.stop <= b.start for a, b in pairwise(sentence.words))
        for word in sentence.words:
            position = f"So {text}".index(word.text[0], position)


def test_phonemes_override_a_pronunciation():
    text = "I say [[ təmˈɑːtəʊ ]], you [[ça]]n."
    assert said(PHONEMES, text) == ["aɪ sˈeɪ təmˈɑːtəʊ, juː c\u0327aˈɛn."]
    assert sounds(PHONEMES, text)[2] == ("[[ təmˈɑːtəʊ ]],", "təmˈɑːtəʊ")
    with pytest.raises(ParakeetError, match="reads characters"):
        CHARACTERS.read(text)


@both
def test_pauses(reader):
    items = list(reader.read("[[pause 2]]One, [[ Pause 250 ms ]] two.[[pause .5s]]"))
    assert items[::2] == [Pause(2), Pause(0.25), Pause(0.5)]
    assert [[word.text for word in item.words] for item in items[1::2]] == [["One,"], ["two."]]
    assert reader.encode("One,[[pause 1]]two") == reader.encode("One, two")


@pytest.mark.parametrize("length", ["", "61", "-1", "nan", "long", "1 2"])
def test_a_wrong_pause_is_refused_before_anything_is_read(length):
    with pytest.raises(ParakeetError, match="from 0 to 60"):
        PHONEMES.read(f"One. Two. [[pause {length}]]")


def test_clusters_are_merged_and_then_mapped():
    table = {"aɪ": (3,), "h": (4, 5), "x": (6,)}
    config = TextConfig(symbols=table, vowel_clusters=("aɪ",), phoneme_map={"ˈ": ("x", "x")})
    reader = Frontend(config, "en")
    assert reader.symbols("high") == set(table)
    assert reader.encode("high") == [1, 0, 4, 5, 0, 6, 0, 6, 0, 3, 0, 2]
    assert list(sentences(reader, "high")[0].ids) == reader.encode("high")


def test_missing_symbols_are_reported_once(caplog):
    reader = frontend(input="characters")
    assert sounds(reader, "a😀 😀 b") == [("a😀", "a"), ("b", "b")]
    assert reader.encode("a😀") == reader.encode("a")
    assert [(r.levelname, "😀" in r.message) for r in caplog.records] == [("WARNING", True)]
    for call in (reader.encode, lambda text: list(reader.read(text))):
        with pytest.raises(ParakeetError, match="no symbols for '😀!'"):
            call("😀!")


@both
def test_five_thousand_words_with_no_full_stop(reader):
    words = ["some", "of", "the", "777,777", "birds"] * 1000
    count = 0
    for sentence in reader.read(" ".join(words)):
        assert len(sentence.ids) <= MAX_IDS
        assert [word.text for word in sentence.words] == words[count : count + len(sentence.words)]
        count += len(sentence.words)
    assert count == len(words)


@both
def test_a_long_sentence_is_cut_at_commas(reader):
    parts = typed(reader, "the birds sang in the trees beside the old river, " * 20)
    assert len(parts) > 2
    assert all(part.endswith("river,") for part in parts)


@pytest.mark.parametrize(
    ("reader", "unit", "sound"),
    [(PHONEMES, "7", "sˈɛvən"), (PHONEMES, "w", "bəlj"), (CHARACTERS, "w", "w")],
)
def test_a_huge_word_is_all_spoken(reader, unit, sound):
    text = unit * 1000
    assert max(len(sentence.ids) for sentence in sentences(reader, text)) <= MAX_IDS
    assert "".join(said(reader, text)).count(sound) == 1000
    assert "".join(word for word, _ in sounds(reader, text)) == text


@pytest.mark.parametrize("unit", ["Two more. ", "on and on "])
def test_little_is_read_for_the_first_sentence(monkeypatch, unit):
    seen = []
    phonemize = espeak.phonemize
    monkeypatch.setattr(espeak, "phonemize", lambda *args: seen.append(args) or phonemize(*args))
    next(PHONEMES.read(unit * 100_000))
    assert 0 < sum(len(text) for text, _ in seen) < 1000


def test_threads_keep_their_languages():
    jobs = [(frontend(language), f"{n} {n}") for language in ("de", "fr") for n in range(20)]
    expected = [said(*job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        both_at_once = [pool.submit(said, *jobs[i // 2 + i % 2 * 20]) for i in range(40)]
    assert [job.result() for job in both_at_once[::2] + both_at_once[1::2]] == expected


@pytest.mark.parametrize("language", ["klingon", "", "gmw/en"])
def test_an_unknown_language(language):
    with pytest.raises(ParakeetError, match=rf"no language '{language}'.* en-us,"):
        frontend(language)
    assert said(frontend("en_GB"), "hat") == ["hˈat"]


def test_paddle_is_not_imported():
    modules = "parakeet.text.frontend, parakeet.checkpoints.symbols, parakeet.synthesis.timestamps"
    code = f"import sys, {modules}; sys.exit('paddle' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
