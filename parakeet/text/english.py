"""English as a reader says it: money, years, times, titles, and for characters every number."""

import re

from parakeet.text.words import Word

# fmt: off
SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}
CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"), "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"), "¥": ("yen", "yen", "sen", "sen"),
}

# These lead on to the next word, so their dot never ends a sentence.
# `misess` is how Tacotron's cleaners, and so most published character models, spell it.
TITLES = {
    "mr": "mister", "mrs": "misess", "ms": "miz", "dr": "doctor", "drs": "doctors",
    "messrs": "messers", "prof": "professor", "rev": "reverend", "hon": "honorable",
    "gen": "general", "col": "colonel", "maj": "major", "capt": "captain", "lt": "lieutenant",
    "sgt": "sergeant", "gov": "governor", "sen": "senator", "mt": "mount", "vs": "versus",
}
KNOWN_TO_ESPEAK = ("mr", "mrs", "dr")
BEFORE_NUMBERS = {
    "no": "number", "nos": "numbers", "fig": "figure", "vol": "volume", "ch": "chapter",
    "p": "page", "pp": "pages", "approx": "approximately", "jan": "January", "feb": "February",
    "mar": "March", "apr": "April", "jun": "June", "jul": "July", "aug": "August",
    "sep": "September", "sept": "September", "oct": "October", "nov": "November", "dec": "December",
}
AFTER_NAMES = {
    "jr": "junior", "sr": "senior", "esq": "esquire", "co": "company", "ltd": "limited",
    "ave": "avenue", "st": "street",
}
# After `U.S.` or `plan B.`, one of these shows that a new sentence has begun.
OPENERS = frozenset((
    "A", "After", "And", "But", "He", "Her", "His", "How", "I", "If", "In", "It", "She", "So",
    "That", "The", "Then", "There", "These", "They", "This", "We", "What", "When", "Why", "You",
))
# fmt: on

_WHOLE = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
_AMOUNT = rf"(?:{_WHOLE}(?:\.\d+)*|\.\d+)"
MONEY = re.compile(rf"(?P<sign>[$€£¥])(?P<amount>{_AMOUNT})(?P<scale>(?i:bn|[kmb])\b)?", re.ASCII)
NUMBER = re.compile(
    rf"{MONEY.pattern}"
    r"|(?<![\d:])(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?![\d:])"
    r"|(?<![\w.,])(?P<decade>(?:1\d|20)\d0|[2-9]0)'?s\b"
    r"|(?<![\w.,])(?P<year>1(?!000)\d{3}|20\d\d)(?![\w%]|[.,]\d)"
    rf"|(?P<ordinal>{_WHOLE})(?i:st|nd|rd|th)\b"
    rf"|(?P<number>{_AMOUNT})(?P<percent>%)?",
    re.ASCII,
)
RANGE = re.compile(r"(?:[1-9]\d?-[1-9]\d{0,2}|[1-9]\d\d-\d{3}|[12]\d{3}-(?:[12]\d)?\d\d)%?")


def dot_ends(word: Word, previous: Word, following: Word, is_initials: bool) -> bool:
    """Whether the dot after `word` is a full stop, though the next word has no small letter."""
    name = word.body.lower()
    if name in ("e.g", "i.e", "cf") or _leading_word(word, previous, following):
        return False
    if is_initials and word.body != "I":
        return following.body in OPENERS and not following.tail.startswith(".")
    return not (name in ("etc", *AFTER_NAMES) and following.body.islower())


def _leading_word(word: Word, previous: Word, following: Word) -> str | None:
    name = word.body.lower()
    if following.body[:1].isdecimal() and name in BEFORE_NUMBERS:
        return BEFORE_NUMBERS[name]
    if name in ("st", "ft") and following.body[:1].isupper() and following.body not in OPENERS:
        is_address = previous.body[:1].isdecimal() or previous.body.istitle()
        if not is_address or previous.mark or previous.body in OPENERS:
            return "saint" if name == "st" else "fort"
    if name == "ms" and previous.body[-1:].isdecimal():
        return None
    return TITLES.get(name)


def rewrite(word: Word, previous: Word, following: Word, spell_out: bool) -> None:
    """Changes `word` to what is said. Without `spell_out`, plain numbers are left to espeak."""
    name = word.body.lower()
    dotted = word.tail.startswith(".") and not word.tail.startswith("..")
    if dotted and (full := _leading_word(word, previous, following) or AFTER_NAMES.get(name)):
        if spell_out or name not in KNOWN_TO_ESPEAK:
            word.body = full
        if word.mark != ".":
            word.tail = word.tail[1:]
    elif name in SCALES and not previous.tail and (money := MONEY.search(previous.body)):
        word.body += f" {CURRENCIES[money['sign']][1]}"
    elif any(map(str.isdecimal, name)):
        before_scale = not word.tail and following.body.lower() in SCALES
        body = word.body.replace("-", " to ") if RANGE.fullmatch(name) else word.body
        body = re.sub(r"^-", "minus ", body)
        body = NUMBER.sub(lambda match: _number(match, before_scale, spell_out), body)
        word.body = re.sub(r" ?(['-]) ?", r"\1", " ".join(body.split()))


def _number(match: re.Match[str], before_scale: bool, spell_out: bool) -> str:
    if match["sign"]:
        said = _money(match, before_scale)
    elif match["hour"]:
        said = _in_pairs(int(match["hour"]), int(match["minute"]), "o'clock")
    elif match["decade"]:
        said = re.sub("y$", "ie", _year(int(match["decade"]))) + "s"
    elif match["year"]:
        said = _year(int(match["year"]))
    elif not spell_out and not match[0].startswith("."):
        return match[0]
    elif match["ordinal"]:
        said = re.sub(r"\w+$", _ordinal, _amount(match["ordinal"]))
    else:
        said = _amount(match["number"]) + " percent" * bool(match["percent"])
    return f" {said} "


def _money(match: re.Match[str], before_scale: bool) -> str:
    unit, units, cent, cents = CURRENCIES[match["sign"]]
    amount = match["amount"]
    if match["scale"]:
        return f"{_amount(amount)} {SHORT_SCALES[match['scale'].lower()]} {units}"
    if before_scale:
        return _amount(amount)  # the unit goes after the next word: five million dollars
    whole, _, part = amount.replace(",", "").partition(".")
    if len(part) not in (0, 2):
        return f"{_amount(amount)} {units}"
    large, small = int(whole or 0), int(part or 0)
    said = [f"{_amount(str(large))} {unit if large == 1 else units}"] if large or not small else []
    if small:
        said.append(f"{_cardinal(small)} {cent if small == 1 else cents}")
    return " ".join(said)


def _amount(text: str) -> str:
    whole, *parts = text.replace(",", "").split(".")
    is_count = 0 < len(whole) <= 15 and not whole.startswith("0")
    first = _cardinal(int(whole)) if is_count else _digits(whole)
    return " point ".join([first, *map(_digits, parts)])


def _digits(text: str) -> str:
    return " ".join(SMALL[int(digit)] for digit in text)


def _cardinal(number: int) -> str:
    if number < 20:
        return SMALL[number]
    if number < 100:
        return TENS[number // 10 - 2] + (f"-{SMALL[number % 10]}" if number % 10 else "")
    name = next(name for name, size in SCALES.items() if number >= size)
    count, rest = divmod(number, SCALES[name])
    return f"{_cardinal(count)} {name}" + (f" {_cardinal(rest)}" if rest else "")


def _ordinal(last_word: re.Match[str]) -> str:
    return ORDINALS.get(last_word[0]) or re.sub("y$", "ie", last_word[0]) + "th"


def _year(year: int) -> str:
    if year < 100 or year % 1000 < 10:
        return _cardinal(year)
    return _in_pairs(*divmod(year, 100), "hundred")


def _in_pairs(first: int, second: int, for_zero: str) -> str:
    rest = f"{'oh ' * (second < 10)}{_cardinal(second)}" if second else for_zero
    return f"{_cardinal(first)} {rest}"
