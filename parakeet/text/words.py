"""Cuts typed text into words, `[[ phonemes ]]` and pauses, and makes typography plain."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from parakeet.errors import ParakeetError

MAX_TEXT = 10_000_000  # characters: about a week of speech
MAX_PAUSE = 60.0
MAX_WORD = 200
MAX_MARKS = 12

# Marks that end a clause, each with the plain mark that it means.
WIDE = {"。": ".", "、": ","} | {chr(ord(mark) + 0xFEE0): mark for mark in ".,;:?!"}
CLAUSE_MARKS = (
    {mark: mark for mark in ".,;:?!"}
    | WIDE
    | dict.fromkeys("\u0964\u0965\u06d4\u0589\u1362", ".")  # Indic, Urdu, Armenian, Ethiopic
    | {"\u060c": ",", "\u061b": ";", "\u061f": "?"}  # Arabic
)
OPENING = "([{<«\u2039¿¡「『《\uff08"
MARKS = "".join(CLAUSE_MARKS) + OPENING + ")]}>»\u203a」』》\uff09\"'-"
DASH = " -"

PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("—―", "--")
    | {"…": "..."}
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄ"}
    # Soft hyphens, direction marks, emoji styles and the like, which nobody sees.
    | dict.fromkeys("\u00ad\u200e\u200f\u2060\ufe0e\ufe0f\ufeff", "")
)
# Control characters part words like spaces, and so never reach espeak, which obeys them.
_SPACE = r"\s\x00-\x1f\x7f-\x9f\u200b\ud800-\udfff"
_BLOCK = r"\[\[[^\[\]]*\]\]"
# What needs no spaces around it: a block, a Chinese character or mark, a dash, an ellipsis.
_ALONE = rf"{_BLOCK}|[\u3400-\u9fff{''.join(WIDE)}]|[—―…]|--+|\.\.\.+"
BLOCK = re.compile(_BLOCK)
PIECE = re.compile(rf"{_ALONE}|(?:(?!{_ALONE})[^{_SPACE}]){{1,{MAX_WORD}}}")
# A sign or a point before a number belongs to it.
LEAD = re.compile(rf"(?:(?!-[$£€]?\.?\d|\.\d)[{re.escape(MARKS)}])*")
PAUSE = re.compile(r"\[\[\s*pause\b(.*?)\]\]", re.IGNORECASE | re.DOTALL)
SECONDS = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(s|ms|)")


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass
class Word:
    """`lead + body + tail` is the word in plain typography; `lead` and `tail` are punctuation."""

    typed: str
    lead: str
    body: str
    tail: str = ""
    is_phonemes: bool = False
    spaced: bool = True  # from the next word
    ends_paragraph: bool = False
    mark: str = ""  # the one of `.,;:?!` that ends a clause here

    def halves(self) -> list["Word"]:
        """For a word that is too long to say at once."""
        typed, body = len(self.typed) // 2, len(self.body) // 2
        first = Word(self.typed[:typed] or self.typed, self.lead, self.body[:body])
        first.is_phonemes, first.spaced = self.is_phonemes, False
        return [first, replace(self, typed=self.typed[typed:], lead="", body=self.body[body:])]


def check_length(text: str) -> None:
    if not isinstance(text, str):
        raise ParakeetError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_TEXT:
        raise ParakeetError(f"the text has over {MAX_TEXT:,} characters; cut it into parts")


def check_pace(text: str, seconds: float) -> None:
    """Refuses a text that is far too long for its audio, without the wait of reading it aloud."""
    check_length(text)
    if (letters := sum(map(str.isalnum, text))) > (seconds + 1) * 100:
        raise ParakeetError(
            f"{letters} letters cannot be said in {seconds:.2f} s; is this its text?"
        )


def parse_pause(block: str) -> Pause | None:
    if not (pause := PAUSE.fullmatch(block)):
        return None
    if length := SECONDS.fullmatch(pause[1].strip()):
        seconds = float(length[1]) / (1000 if length[2] == "ms" else 1)
        if seconds <= MAX_PAUSE:
            return Pause(seconds)
    raise ParakeetError(
        f"{block:.60} is not a pause; write its seconds, from 0 to {MAX_PAUSE:g}, "
        "as in [[pause 0.5]]"
    )


def plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(PLAIN))


def split_words(text: str) -> Iterator[Word | Pause]:
    """Punctuation that stands by itself is given to the word that it belongs with."""
    word: Word | None = None
    lead = typed_lead = ""
    position = 0
    for piece in PIECE.finditer(text):
        typed, gap, position = piece[0], text[position : piece.start()], piece.end()
        if gap and lead:
            lead, typed_lead = lead + " ", ""
        if word and gap:
            word.spaced = True
            word.ends_paragraph |= len(f".{gap}.".splitlines()) > 2
        pause = parse_pause(typed)
        new = None if pause else _word(typed)
        if new and not new.body:
            if word and not lead and not _opens(new.lead, gap, text[position : position + 1]):
                _add_marks(word, new, gap)
            elif len(lead) < MAX_MARKS:
                lead, typed_lead = lead + new.lead, typed_lead + new.typed
            continue
        if word:
            word.spaced |= bool(pause)
            yield word
        if pause:
            yield pause
        if word := new:
            word.lead, word.typed = (lead + word.lead)[-MAX_MARKS:], typed_lead + word.typed
        lead = typed_lead = ""
    if word:
        yield word


def _word(typed: str) -> Word:
    if BLOCK.fullmatch(typed):
        if phonemes := " ".join(typed[2:-2].split()):
            return Word(typed, "", phonemes, is_phonemes=True, spaced=False)
        return Word("", "", "")
    text = plain(typed)
    rest = LEAD.sub("", text, count=1)
    body = rest.rstrip(MARKS)
    lead, tail = text[: len(text) - len(rest)], rest[len(body) :]
    return Word(typed, lead[:MAX_MARKS], body, tail[:MAX_MARKS], spaced=False)


def _opens(marks: str, gap: str, following: str) -> bool:
    is_quote = marks.startswith(('"', "'")) and bool(gap and following.strip())
    return is_quote or marks.startswith(tuple(OPENING))


def _add_marks(word: Word, marks: Word, gap: str) -> None:
    if len(word.tail) >= MAX_MARKS or not marks.lead:
        return
    if not word.spaced:
        word.typed += marks.typed
    if marks.lead.strip("-"):
        word.tail += " " * bool(gap) + marks.lead
    elif DASH not in word.tail:
        word.tail += DASH
        word.spaced = True
