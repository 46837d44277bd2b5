"""How a voice wants its text: its symbol table, and the conventions it was trained with."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt

from parakeet.schema import Settings

Ids = Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]


class TextConfig(Settings):
    """The ids of a text are: start, blank, each symbol followed by a blank, end.

    The defaults are Piper's conventions, with a table that training has yet to fill.
    """

    input: Literal["phonemes", "characters"] = "phonemes"
    symbols: dict[str, Ids] = Field(default_factory=dict)
    # None leaves that id out.
    blank_id: NonNegativeInt | None = 0
    start_id: NonNegativeInt | None = 1
    end_id: NonNegativeInt | None = 2

    # None lowers characters, but leaves espeak the capitals that tell `US` from `us`.
    lowercase: bool | None = None
    # Write English numbers and titles as words. None does so for characters; espeak has its own.
    spell_out: bool | None = None
    # Made in each word after that, in order.
    replacements: tuple[tuple[Annotated[str, Field(min_length=1)], str], ...] = ()
    # Among phonemes, `clauses` keeps one mark at the end of each clause; `typed` keeps them all.
    punctuation: Literal["clauses", "typed"] = "clauses"
    # Piper trained on espeak's own reading: "dollar three point five zero", a full stop in
    # `Dr. Smith`. This keeps that in `encode`; speech always gets a reader's. In both, it
    # leaves out the marks that Piper does.
    verbatim: bool = False
    stress: bool = True
    # Whether an accent is a symbol of its own.
    decompose: bool = True
    # Runs of phonemes that are one symbol, and then symbols that stand for others.
    vowel_clusters: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    phoneme_map: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @property
    def size(self) -> int:
        """The rows that an embedding needs."""
        marks = [i for i in (self.blank_id, self.start_id, self.end_id) if i is not None]
        return max([*marks, *map(max, self.symbols.values())], default=-1) + 1

    def with_symbols(self, symbols: Iterable[str]) -> Self:
        """Gives each unknown symbol a new id. Every id that was in use keeps its meaning."""
        new = sorted(set(symbols) - self.symbols.keys())
        added = {symbol: (i,) for i, symbol in enumerate(new, self.size)}
        return self.model_copy(update={"symbols": self.symbols | added})
