"""Text to a voice's ids: whole for training, or sentence by sentence for speech."""

import logging
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from parakeet.errors import ParakeetError
from parakeet.text import espeak
from parakeet.text.clauses import SENTENCE_MARKS
from parakeet.text.config import TextConfig
from parakeet.text.phrases import Phrase, phrases
from parakeet.text.words import BLOCK, Pause, Word, check_length, parse_pause, split_words

__all__ = ["Frontend", "Pause", "Sentence", "WordSpan"]

log = logging.getLogger(__name__)

# Attention's memory grows with the square of this, and voices are trained on far fewer.
MAX_IDS = 600


@dataclass(frozen=True)
class WordSpan:
    """A word as it was typed, spoken by `ids[start:stop]`."""

    text: str
    start: int
    stop: int


@dataclass(frozen=True)
class Sentence:
    ids: tuple[int, ...]
    words: tuple[WordSpan, ...]


@dataclass(frozen=True)
class _Encoded:
    """A phrase in ids, with spans that count from its first."""

    ids: list[int]
    words: list[WordSpan]
    gap: list[int]
    mark: str


class Frontend:
    """May be used from several threads. A voice that reads characters can have any `language`."""

    def __init__(self, config: TextConfig, language: str) -> None:
        if config.input == "phonemes":
            espeak.check_language(language)
        self.config = config
        self.language = language
        clusters = sorted(config.vowel_clusters, key=len, reverse=True)
        self._symbol = re.compile("|".join([*map(re.escape, clusters), "."]))
        self._blank = _present(config.blank_id)
        self._start = _present(config.start_id) + self._blank
        self._end = _present(config.end_id)
        self._reported: set[str] = set()
        self._lock = threading.Lock()

    def symbols(self, text: str) -> set[str]:
        """What `encode` needs for this text, whether or not the table has it."""
        self._check_blocks(text)
        return set(self._split(self._whole(text)))

    def encode(self, text: str) -> list[int]:
        """The whole text as one sequence, as the model was trained on. Pauses are left out."""
        self._check(text)
        symbols = self._split(self._whole(text))
        if not any(symbol in self.config.symbols for symbol in symbols if _is_said(symbol)):
            raise _unspeakable(text)
        return self._start + self._ids(symbols) + self._end

    def read(self, text: str) -> Iterator[Sentence | Pause]:
        """Checks the text at once, then reads no further than the sentence asked for."""
        self._check(text)
        return self._read(text)

    def _check(self, text: str) -> None:
        self._check_blocks(text)
        words = (word for word in split_words(text) if isinstance(word, Word))
        if not any(any(map(_is_said, word.body)) for word in words):
            problem = f"{text.strip()!r:.60} has no words" if text.strip() else "is empty"
            raise ParakeetError(f"there is nothing to say: the text {problem}")

    def _check_blocks(self, text: str) -> None:
        """So that a slip on the last page does not come to light after an hour of speech."""
        check_length(text)
        for block in BLOCK.finditer(text):
            if not parse_pause(block[0]) and self.config.input == "characters":
                raise ParakeetError(
                    f"{block[0]:.60} gives phonemes, but this voice reads characters; "
                    "spell the word as it sounds, without brackets"
                )

    def _whole(self, text: str) -> str:
        parts, gap = [], ""
        for phrase in phrases(text, self.config, self.language, for_speech=False):
            if isinstance(phrase, Phrase):
                parts += [gap, phrase.before, *phrase.sounds, phrase.after]
                gap = phrase.gap
        return "".join(parts)

    def _read(self, text: str) -> Iterator[Sentence | Pause]:
        spoke = False
        for group in self._groups(text):
            item = group if isinstance(group, Pause) else self._sentence(group)
            if isinstance(item, Pause) or item.words:
                spoke |= isinstance(item, Sentence)
                yield item
        if not spoke:
            raise _unspeakable(text)

    def _groups(self, text: str) -> Iterator[list[_Encoded] | Pause]:
        """The phrases of each sentence, or of as much of it as fits."""
        room = MAX_IDS - len(self._start) - len(self._end)
        group: list[_Encoded] = []
        for phrase in phrases(text, self.config, self.language, for_speech=True):
            if isinstance(phrase, Pause):
                yield from (group, phrase)
                group = []
                continue
            new = self._encode(phrase)
            while group and sum(len(old.ids) + len(old.gap) for old in group) + len(new.ids) > room:
                cut = max((i for i, old in enumerate(group, 1) if old.mark), default=len(group))
                yield group[:cut]
                group = group[cut:]
            group += [new] if new.ids else []
            if new.mark in SENTENCE_MARKS:
                yield group
                group = []
        yield group

    def _encode(self, phrase: Phrase) -> _Encoded:
        ids = self._ids(self._split(phrase.before))
        spans = []
        for word, sound in zip(phrase.words, phrase.sounds, strict=True):
            said = sound.rstrip()
            if not said:
                self._report(filter(_is_said, word.body))
            start = len(ids)
            ids += self._ids(self._split(said))
            if len(ids) > start:
                spans.append(WordSpan(word.typed, start, len(ids)))
            ids += self._ids(self._split(sound[len(said) :]))
        ids += self._ids(self._split(phrase.after))
        return _Encoded(ids, spans, self._ids(self._split(phrase.gap)), phrase.words[-1].mark)

    def _sentence(self, group: list[_Encoded]) -> Sentence:
        ids = list(self._start)
        spans: list[WordSpan] = []
        gap: list[int] = []
        for phrase in group:
            ids += gap
            spans += [WordSpan(w.text, w.start + len(ids), w.stop + len(ids)) for w in phrase.words]
            ids += phrase.ids
            gap = phrase.gap
        return Sentence(tuple(ids + self._end), tuple(spans))

    def _split(self, text: str) -> list[str]:
        if self.config.decompose:
            text = unicodedata.normalize("NFD", text)
        mapped = self.config.phoneme_map
        return [new for old in self._symbol.findall(text) for new in mapped.get(old, (old,))]

    def _ids(self, symbols: list[str]) -> list[int]:
        table = self.config.symbols
        self._report(symbol for symbol in symbols if symbol not in table)
        return [i for symbol in symbols if symbol in table for i in (*table[symbol], *self._blank)]

    def _report(self, missing: Iterable[str]) -> None:
        with self._lock:
            new = sorted(set(missing) - self._reported)
            self._reported.update(new)
        if new:
            log.warning("this voice has no symbol for %s; left out", ", ".join(map(repr, new)))


def _present(mark: int | None) -> list[int]:
    return [] if mark is None else [mark]


def _is_said(symbol: str) -> bool:
    """Whether it is more than punctuation, a space or something invisible."""
    return unicodedata.category(symbol[0])[0] in "LMNS"


def _unspeakable(text: str) -> ParakeetError:
    return ParakeetError(
        f"there is nothing to say: this voice has no symbols for {text.strip()!r:.60}"
    )
