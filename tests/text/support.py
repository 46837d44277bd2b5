from parakeet.text.config import TextConfig
from parakeet.text.frontend import Frontend, Sentence

# Latin, IPA, modifier letters, accents and Greek.
SYMBOLS = [*map(chr, range(0x20, 0x400)), "ᵻ"]


def frontend(language="en-us", **settings):
    return Frontend(TextConfig(**settings).with_symbols(SYMBOLS), language)


def written(reader, ids):
    names = {ids[0]: symbol for symbol, ids in reader.config.symbols.items()}
    return "".join(names.get(i, "") for i in ids)


def sentences(reader, text):
    return [item for item in reader.read(text) if isinstance(item, Sentence)]


def said(reader, text):
    return [written(reader, sentence.ids) for sentence in sentences(reader, text)]


def sounds(reader, text):
    """Each typed word, with the symbols in its span."""
    return [
        (word.text, written(reader, sentence.ids[word.start : word.stop]))
        for sentence in sentences(reader, text)
        for word in sentence.words
    ]


def typed(reader, text):
    return [" ".join(word.text for word in s.words) for s in sentences(reader, text)]
