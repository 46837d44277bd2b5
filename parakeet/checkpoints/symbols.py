"""Other projects' symbol tables and text conventions, as a `TextConfig` and a language."""

import string
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parakeet.errors import ParakeetError
from parakeet.text.config import TextConfig

# What Coqui's cleaners do: (lower the case, spell out English, simplify punctuation).
COQUI_CLEANERS = {
    "no_cleaners": (False, False, False),
    "basic_cleaners": (True, False, False),
    "basic_german_cleaners": (True, False, False),
    "transliteration_cleaners": (True, False, False),
    "english_cleaners": (True, True, True),
    "phoneme_cleaners": (False, True, True),
    "multilingual_cleaners": (True, False, True),
    "multilingual_phoneme_cleaners": (False, False, True),
    "portuguese_cleaners": (True, False, True),
}
COQUI_SIMPLER = ((";", ","), (":", ","), ("-", " "), *((mark, "") for mark in '<>()[]"'))
COQUI_AND = {"english_cleaners": " and ", "phoneme_cleaners": " and ", "portuguese_cleaners": " e "}
COQUI_LANGUAGES = {"en": "en-us", "zh-cn": "cmn"}
COQUI_CLEANER_LANGUAGES = {"basic_german_cleaners": "de", "portuguese_cleaners": "pt"}
COQUI_TABLES = ("VitsCharacters", "Graphemes", "IPAPhonemes", "BaseCharacters")
# What an old character model means when its config has no table.
COQUI_FIRST_TABLE = {
    "pad": "_",
    "eos": "~",
    "bos": "^",
    "characters": string.ascii_uppercase + string.ascii_lowercase + "!'(),-.:;? ",
}


@contextmanager
def _reading(source: object) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ParakeetError(f"{source} lacks {error}, so its text cannot be encoded") from None
    except (AttributeError, IndexError, TypeError) as error:
        raise ParakeetError(f"{source} has a malformed symbol table: {error}") from None


def piper_text(config: dict[str, Any], source: object) -> tuple[TextConfig, str]:
    """From a parsed `.onnx.json`."""
    with _reading(source):
        # Some published voices have the name of Piper's enum here, not its value.
        kind = str(config.get("phoneme_type", "espeak")).lower().removeprefix("phonemetype.")
        if kind not in ("espeak", "text"):
            raise ParakeetError(
                f"{source} uses the {kind} phonemizer; Parakeet reads Piper voices "
                "whose phoneme_type is espeak or text"
            )
        table = dict(config["phoneme_id_map"].items())
        # Taken out of the table, so that a typed `$` cannot end a sentence.
        blank, start, end = (table.pop(mark)[0] for mark in "_^$")
        values = {
            "input": "phonemes" if kind == "espeak" else "characters",
            "symbols": table,
            "blank_id": blank,
            "start_id": start,
            "end_id": end,
            "lowercase": kind == "text" and not any(map(str.isupper, table)),
            "verbatim": True,
            "vowel_clusters": ["".join(run) for run in config.get("vowel_clusters") or ()],
            "phoneme_map": config.get("phoneme_map") or {},
        }
        return TextConfig.checked(values, source), str(config["espeak"]["voice"])


def coqui_text(config: dict[str, Any], source: object) -> tuple[TextConfig, str]:
    """From a parsed `config.json`."""
    with _reading(source):
        phonemes = bool(config.get("use_phonemes"))
        if phonemes:
            _check_coqui_phonemizer(config, source)
        cleaner = config.get("text_cleaner") or "no_cleaners"
        if cleaner not in COQUI_CLEANERS:
            raise ParakeetError(
                f"{source} uses the text cleaner {cleaner}; Parakeet has "
                + ", ".join(COQUI_CLEANERS)
            )
        lowercase, spell_out, simplify = COQUI_CLEANERS[cleaner]
        replacements = list(COQUI_SIMPLER) if simplify else []
        if cleaner in COQUI_AND:
            replacements.append(("&", COQUI_AND[cleaner]))

        marks, symbols = _coqui_table(config, phonemes, source)
        order = [*marks.values(), *symbols]
        table = {symbol: [i] for i, symbol in enumerate(order)}
        # A mark that the table lacks takes the id after its end.
        blank, start, end = (
            table.get(marks.get(mark, "<BLNK>" if mark == "blank" else ""), [len(order)])[0]
            for mark in ("blank", "bos", "eos")
        )
        ends = config.get("enable_eos_bos_chars")
        values = {
            "input": "phonemes" if phonemes else "characters",
            "symbols": {s: ids for s, ids in table.items() if s in symbols},
            "blank_id": blank if config.get("add_blank") else None,
            "start_id": start if ends else None,
            "end_id": end if ends else None,
            "lowercase": lowercase,
            # Digits that the table lacks would be dropped, whatever the cleaner.
            "spell_out": spell_out or not (phonemes or "0" in table),
            "replacements": replacements,
            "punctuation": "typed",
            # Configs too old to name their phonemizer were trained without stress.
            "stress": "phonemizer" in config,
            "decompose": False,
        }
        language = str(config.get("phoneme_language") or COQUI_CLEANER_LANGUAGES.get(cleaner, "en"))
        return TextConfig.checked(values, source), COQUI_LANGUAGES.get(language, language)


def _check_coqui_phonemizer(config: dict[str, Any], source: object) -> None:
    name = config.get("phonemizer") or (
        "espeak" if config.get("use_espeak_phonemes", True) else "gruut"
    )
    if name != "espeak":
        raise ParakeetError(
            f"{source} uses the {name} phonemizer; Parakeet reads Coqui models "
            "that take characters or espeak's phonemes"
        )


def _coqui_table(
    config: dict[str, Any], phonemes: bool, source: object
) -> tuple[dict[str, str], list[str]]:
    """The marks that open the table, by their role, and the symbols that follow them."""
    fields = config.get("characters") or (None if phonemes else COQUI_FIRST_TABLE)
    if not fields:
        raise ParakeetError(f"{source} lacks 'characters', the table of its phonemes")
    kind = (fields.get("characters_class") or "").rpartition(".")[2]
    if kind and kind not in COQUI_TABLES:
        raise ParakeetError(
            f"{source} has a symbol table of the class {kind}; Parakeet reads "
            + ", ".join(COQUI_TABLES)
        )
    letters, ipa = fields["characters"], fields.get("phonemes") or ""
    punctuation = fields.get("punctuations") or ""
    if kind == "VitsCharacters" or (not kind and config.get("model") == "vits"):
        return {"pad": fields["pad"]}, [*punctuation, *letters, *ipa, "<BLNK>"]

    marks = {role: fields[role] for role in ("pad", "eos", "bos", "blank") if fields.get(role)}
    if kind == "IPAPhonemes" or (not kind and phonemes):
        letters = ipa or letters
    elif "is_sorted" not in fields:
        # Coqui 0.0 kept characters in the config's order, with their punctuation among them.
        return marks, list(letters)
    if fields.get("is_unique", fields.get("unique", True)):
        letters = dict.fromkeys(letters)
    return marks, [*(sorted(letters) if fields.get("is_sorted", True) else letters), *punctuation]
