"""A text as its spoken words, each with its phones."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from parakeet.text import espeak
from parakeet.text.config import TextConfig
from parakeet.text.phrases import Phrase, phrases
from parakeet.text.spans import STRESS, divide
from parakeet.text.words import check_length

CONVENTIONS = TextConfig(spell_out=True)
# Affricates and closing diphthongs are one phone, and a phone keeps the marks that modify it.
JOINED = "tʃ dʒ tɕ dʑ aɪ aʊ eɪ oʊ əʊ ɔɪ ɔø ɔʏ".split()  # noqa: RUF001, SIM905
PHONE = re.compile(f"(?:{'|'.join(JOINED)}|[^\\W\\d_ʰ-˿])[ʰ-˿\u0300-\u036f]*")
BETWEEN_WORDS = re.compile(r"\s+|(?<=[^\W\d_])-(?=[^\W\d_])")


@dataclass(frozen=True)
class SpokenWord:
    text: str  # in lower case, without punctuation; English numbers are spelt out
    phones: tuple[str, ...]


def spoken_words(text: str, language: str) -> list[SpokenWord]:
    return [word for phrase in _phrases(text, language) for word in _words(phrase, language)]


def soundless(text: str, language: str) -> list[str]:
    """The letters, digits and signs that espeak passes over in silence."""
    typed = (
        x
        for run in _phrases(text, language)
        for w in run.words
        if not w.is_phonemes
        for x in w.body
    )
    odd = (
        x for x in dict.fromkeys(typed) if not x.isascii() and unicodedata.category(x)[0] in "LNSC"
    )
    return [symbol for symbol in odd if not espeak.phonemize(symbol, language)]


def _phrases(text: str, language: str) -> Iterator[Phrase]:
    check_length(text)
    espeak.check_language(language)
    return (run for run in phrases(text, CONVENTIONS, language, True) if isinstance(run, Phrase))


def _words(phrase: Phrase, language: str) -> Iterator[SpokenWord]:
    for word, sound in zip(phrase.words, phrase.sounds, strict=True):
        names = [word.body] if word.is_phonemes else BETWEEN_WORDS.split(word.body)
        alone = [espeak.phonemize(name, language) for name in names] if names[1:] else [sound]
        for name, part in zip(names, divide(sound, alone), strict=True):
            plain = unicodedata.normalize("NFC", part.translate(dict.fromkeys(map(ord, STRESS))))
            if phones := tuple(PHONE.findall(plain)):
                label = name if word.is_phonemes else name.lower().strip(",")
                yield SpokenWord(label, phones)
