"""espeak-ng, from its wheel: plain text in, IPA out."""

import ctypes
import functools
import itertools
import os
import re
import threading
from collections.abc import Iterator

import espeakng_loader

from parakeet.errors import ParakeetError

# From speak_lib.h.
SYNCHRONOUS = 2
DONT_EXIT = 0x8000
UTF8 = 1
IPA = 2

# Such as `(en)`, around a word that espeak read by another language's rules.
LANGUAGE_SWITCH = re.compile(r"\([^)]*\)")


class _Voice(ctypes.Structure):
    """The first fields of `espeak_VOICE`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
    )


class _Library:
    """The library keeps its language and its buffers in globals: hold `_lock` to use it."""

    def __init__(self) -> None:
        self.c = ctypes.CDLL(espeakng_loader.get_library_path())
        self.c.espeak_TextToPhonemes.restype = ctypes.c_char_p
        self.c.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
        self.language: str | None = None
        data = espeakng_loader.get_data_path()
        if self.c.espeak_Initialize(SYNCHRONOUS, 0, os.fsencode(data), DONT_EXIT) <= 0:
            raise ParakeetError(
                f"espeak-ng cannot read {data}. Install espeakng-loader again, "
                "under a shorter path if this one is long"
            )
        self.voices = dict(self._voices())

    def _voices(self) -> Iterator[tuple[str, bytes]]:
        """Each voice's file, under its own name (`fr`) and under its language's (`fr-fr`)."""
        files = []
        for entry in itertools.takewhile(bool, self.c.espeak_ListVoices(None)):
            files.append(os.path.basename(entry.contents.identifier).lower())
            yield entry.contents.languages[1:].decode().lower(), files[-1]  # after a priority byte
        yield from ((file.decode(), file) for file in files)

    def choose(self, language: str) -> None:
        if language == self.language:
            return
        self.language = None
        # Only a listed name is passed on, since espeak would open any other as a path.
        voice = self.voices.get(language.lower().replace("_", "-"))
        if voice is None or self.c.espeak_SetVoiceByName(voice):
            raise ParakeetError(
                f"espeak-ng has no language {language!r}. It has {', '.join(sorted(self.voices))}"
            )
        self.language = language


_lock = threading.Lock()
_library = functools.cache(_Library)


def family(language: str) -> str:
    """`en` for `en-us` and `en_GB`."""
    return re.split("[-_]", language.lower())[0]


def check_language(language: str) -> None:
    with _lock:
        _library().choose(language)


def phonemize(text: str, language: str) -> str:
    """The IPA of a clause, with spaces between spoken words and no punctuation.

    `text` must hold no control characters, which espeak obeys. This call never parses SSML.
    """
    encoded = text.encode()
    rest = ctypes.c_char_p(encoded)
    clauses = []
    with _lock:
        library = _library()
        library.choose(language)
        while rest:
            clauses.append(library.c.espeak_TextToPhonemes(ctypes.byref(rest), UTF8, IPA) or b"")
    return " ".join(LANGUAGE_SWITCH.sub("", b" ".join(clauses).decode(errors="ignore")).split())
