"""Decides where clauses and sentences end, and reads each word in the light of its neighbours."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

from parakeet.text import english, espeak
from parakeet.text.words import CLAUSE_MARKS, DASH, Pause, Word

SENTENCE_MARKS = frozenset(".?!")
# Abbreviations outside English that stand before a capital, and so look like a sentence's end.
# fmt: off
TITLES = {
    "de": {
        "dr": "Doktor", "prof": "Professor", "nr": "Nummer", "st": "Sankt", "ca": "circa",
        "bzw": "beziehungsweise", "vgl": "vergleiche",
    },
    "es": {"dr": "doctor", "dra": "doctora", "sr": "señor", "sra": "señora", "srta": "señorita"},
    "fr": {"dr": "docteur", "mme": "madame", "mlle": "mademoiselle"},
    "it": {"dr": "dottor", "dott": "dottor", "prof": "professor", "sig": "signor"},
    "nl": {"dr": "doctor", "prof": "professor", "dhr": "de heer", "mevr": "mevrouw"},
    "pt": {"dr": "doutor", "dra": "doutora", "sr": "senhor", "sra": "senhora"},
}
# fmt: on
TITLES_EVERYWHERE = ("dr", "prof")
# Languages that write the third of October as `3. Oktober`.
DOTTED_ORDINALS = frozenset("cs da de et fi hr hu is lb lv nb no pl sk sl sr tr".split())  # noqa: SIM905
INITIALS = re.compile(r"[^\W\d_](\.-?[^\W\d_])*")
NOTHING = Word("", "", "")


def mark_clauses(
    items: Iterable[Word | Pause], language: str, verbatim: bool, spell_out: bool
) -> Iterator[Word | Pause]:
    """Sets each word's `mark`, and rewrites what would be misread."""
    family = espeak.family(language)
    previous = NOTHING
    capitalizes = True
    for item, after in pairwise(chain(items, [NOTHING])):
        if isinstance(item, Pause):
            yield item
            continue
        following = after if isinstance(after, Word) else NOTHING
        if previous is NOTHING or previous.mark in SENTENCE_MARKS:
            capitalizes = not item.body[0].islower()

        item.mark = _mark(item, following, verbatim)
        word = replace(item)
        if word.tail.endswith(".") and word.mark == "." and following is not NOTHING:
            # Before a small letter, a dot is an abbreviation's, unless this writer has no capitals.
            goes_on = _starts_small(following) and (capitalizes or verbatim)
            if goes_on or not (verbatim or _dot_ends(word, previous, following, family)):
                item.mark = word.mark = ""
        if word.ends_paragraph and following is not NOTHING and not _starts_small(following):
            item.mark = word.mark = word.mark if word.mark in SENTENCE_MARKS else "."

        if not word.is_phonemes:
            if _is_shouted(word, previous, following) or _follows_ordinal(previous, family):
                word.body = word.body.lower()
            if family == "en" and not verbatim:
                english.rewrite(word, previous, following, spell_out)
            elif not verbatim and word.tail == "." and not word.mark and _title(word, family):
                word.body, word.tail = _title(word, family), ""
        yield word
        previous = item


def _starts_small(word: Word) -> bool:
    return not word.lead and not word.is_phonemes and word.body[:1].islower()


def _mark(word: Word, following: Word, verbatim: bool) -> str:
    marks = "".join(CLAUSE_MARKS.get(mark, "") for mark in word.tail)
    if others := marks.replace(".", ""):
        return others[0]
    if len(marks) > 2 and _starts_small(following):
        return ","
    # A semicolon is what espeak, and so a voice's training, made of a long dash.
    return marks[:1] or (";" if DASH in word.tail and not verbatim else "")


def _dot_ends(word: Word, previous: Word, following: Word, family: str) -> bool:
    if word.tail != "." or word.is_phonemes:
        return True
    has_case = word.body.lower() != word.body.upper()
    is_initials = has_case and bool(INITIALS.fullmatch(word.body))
    if family == "en":
        return english.dot_ends(word, previous, following, is_initials)
    is_title = word.body.lower() in TITLES_EVERYWHERE or _title(word, family)
    return not (is_initials or is_title or _is_ordinal(word, family))


def _title(word: Word, family: str) -> str:
    return TITLES.get(family, {}).get(word.body.lower(), "")


def _is_ordinal(word: Word, family: str) -> bool:
    is_short_number = word.body.isdecimal() and len(word.body) < 3
    return family in DOTTED_ORDINALS and is_short_number and word.tail == "."


def _follows_ordinal(previous: Word, family: str) -> bool:
    """espeak says an ordinal only before a small letter."""
    return not previous.mark and _is_ordinal(previous, family)


def _is_shouted(word: Word, *neighbours: Word) -> bool:
    """Among other capitals, `IT` and `US` are words, which espeak would spell."""
    cased = [other.body for other in neighbours if other.body.lower() != other.body.upper()]
    return word.body.isupper() and bool(cased) and all(map(str.isupper, cased))
