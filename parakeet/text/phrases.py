"""Turns words into characters or phonemes, a short phrase at a time."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from parakeet.text import espeak
from parakeet.text.clauses import SENTENCE_MARKS, mark_clauses
from parakeet.text.config import TextConfig
from parakeet.text.spans import STRESS, divide
from parakeet.text.words import CLAUSE_MARKS, WIDE, Pause, Word, split_words

# In symbols. espeak silently cuts off a spoken word or a clause not much longer than these.
MAX_SPOKEN_WORD = 120
MAX_PHRASE = 270
# A phrase is sized by its words alone. Only a jumble of signs grows more than this in company.
MAX_GROWTH = 20
# What `punctuation: typed` keeps among phonemes.
TYPED_MARKS = frozenset(';:,.!?¡¿"«»')
# Piper drops Chinese marks, dandas and the Armenian stop, so its voices never learnt them.
UNKNOWN_TO_PIPER = frozenset([*WIDE, *"\u0964\u0965\u0589"])


@dataclass(frozen=True)
class Phrase:
    """Words with no punctuation between them: `before`, each word's sound, then `after`."""

    before: str
    words: list[Word]
    sounds: list[str]
    after: str
    gap: str  # from the next phrase, if there is one


@functools.lru_cache(maxsize=2**14)
def _phonemize_word(word: str, language: str) -> str:
    return espeak.phonemize(word, language)


def phrases(
    text: str, config: TextConfig, language: str, for_speech: bool
) -> Iterator[Phrase | Pause]:
    """Unless `for_speech`, a phrase's whole sound is left with its first word."""
    characters = config.input == "characters"
    spell_out = characters if config.spell_out is None else config.spell_out
    verbatim = config.verbatim and not for_speech
    items = mark_clauses(split_words(text), language, verbatim, spell_out)
    for run in _runs(_with_sounds(items, config, language), config):
        if isinstance(run, Pause):
            yield run
            continue
        words, sounds = [word for word, _ in run], [sound for _, sound in run]
        if not (characters or words[0].is_phonemes):
            whole = espeak.phonemize(_for_espeak(words), language)
            if len(whole) > MAX_PHRASE + MAX_GROWTH:
                whole = " ".join(filter(None, sounds))
            sounds = divide(whole, sounds) if for_speech else [whole]
        yield _punctuate(words, sounds, config)


def _with_sounds(
    items: Iterable[Word | Pause], config: TextConfig, language: str
) -> Iterator[tuple[Word, str] | Pause]:
    """Each word as the voice's conventions have it, and its sound when it is said alone."""
    characters = config.input == "characters"
    lowercase = characters if config.lowercase is None else config.lowercase

    def clean(text: str) -> str:
        for old, new in config.replacements:
            text = text.replace(old, new)
        return text.lower() if lowercase else text

    def bounded(word: Word) -> Iterator[tuple[Word, str]]:
        as_typed = characters or word.is_phonemes
        sound = word.body if as_typed else _phonemize_word(word.body, language)
        if characters and config.decompose:
            sound = unicodedata.normalize("NFD", sound)  # a Korean syllable becomes three symbols
        longest = max(map(len, sound.split()), default=0)
        if len(word.body) > 1 and (len(sound) > MAX_PHRASE or longest > MAX_SPOKEN_WORD):
            for half in word.halves():
                yield from bounded(replace(half, spaced=half.spaced or not as_typed))
        else:
            yield word, sound

    for item in items:
        if isinstance(item, Pause):
            yield item
            continue
        body = item.body if item.is_phonemes else " ".join(clean(item.body).split())
        lead, tail = clean(item.lead).lstrip(), clean(item.tail).rstrip()
        yield from bounded(replace(item, lead=lead, body=body, tail=tail))


def _runs(
    items: Iterable[tuple[Word, str] | Pause], config: TextConfig
) -> Iterator[list[tuple[Word, str]] | Pause]:
    """Groups the words that espeak should see together."""
    kept = TYPED_MARKS if config.punctuation == "typed" else frozenset()
    run: list[tuple[Word, str]] = []
    size = 0
    for item in items:
        if isinstance(item, Pause):
            if run:
                yield run
            yield item
            run, size = [], 0
            continue
        word, sound = item
        alone = config.input == "characters" or word.is_phonemes
        # Silent words count too, or a run of them would have no end.
        length = max(len(sound), len(word.body)) + 1
        if run and (alone or kept.intersection(word.lead) or size + length > MAX_PHRASE):
            yield run
            run, size = [], 0
        run.append(item)
        size += length
        if alone or word.mark or kept.intersection(word.tail):
            yield run
            run, size = [], 0
    if run:
        yield run


def _for_espeak(words: list[Word]) -> str:
    """Leaves out marks that would begin a clause, because espeak says their names."""
    parts = []
    for word in words:
        marks = [i for i, mark in enumerate(word.tail) if mark in CLAUSE_MARKS]
        parts += [mark for mark in word.lead if mark not in CLAUSE_MARKS]
        parts += [word.body, word.tail[: marks[0] + 1] if marks else word.tail, " " * word.spaced]
    return "".join(parts).rstrip()


def _punctuate(words: list[Word], sounds: list[str], config: TextConfig) -> Phrase:
    first, last = words[0], words[-1]
    gap = " " * last.spaced
    if config.input == "characters":
        return Phrase(first.lead, words, sounds, last.tail, gap)
    if not config.stress:
        sounds = ["".join(s for s in sound if s not in STRESS) for sound in sounds]
    if config.punctuation == "typed":
        before, after = (
            "".join(filter(TYPED_MARKS.__contains__, s)) for s in (first.lead, last.tail)
        )
        return Phrase(before, words, sounds, after, gap)
    if not last.mark:
        return Phrase("", words, sounds, "", gap)
    if config.verbatim and UNKNOWN_TO_PIPER.intersection(last.tail):
        return Phrase("", words, sounds, "", "")
    return Phrase("", words, sounds, last.mark + " " * (last.mark not in SENTENCE_MARKS), "")
