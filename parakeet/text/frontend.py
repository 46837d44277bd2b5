"""Text to ids."""

from collections.abc import Iterator
from dataclasses import dataclass

from parakeet.text import espeak
from parakeet.text.config import TextConfig


@dataclass(frozen=True)
class WordSpan:
    text: str
    start: int
    stop: int


@dataclass(frozen=True)
class Sentence:
    ids: tuple[int, ...]
    words: tuple[WordSpan, ...]


@dataclass(frozen=True)
class Pause:
    seconds: float


class Frontend:
    def __init__(self, config: TextConfig, language: str) -> None:
        self.config, self.language = config, language

    def _symbols(self, text: str) -> str:
        if self.config.input == "characters":
            return text.lower()
        return espeak.phonemize(text, self.language) + "."

    def symbols(self, text: str) -> set[str]:
        return set(self._symbols(text))

    def encode(self, text: str) -> list[int]:
        config = self.config
        ids = [config.start_id, config.blank_id]
        for symbol in self._symbols(text):
            if symbol in config.symbols:
                ids += [*config.symbols[symbol], config.blank_id]
        return [i for i in [*ids, config.end_id] if i is not None]

    def read(self, text: str) -> Iterator[Sentence | Pause]:
        ids = tuple(self.encode(text))
        yield Sentence(ids, (WordSpan(text, 0, len(ids)),))
