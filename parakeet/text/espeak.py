"""espeak-ng, from its wheel: plain text in, IPA out."""

import ctypes
import functools
import os
import re
import threading

import espeakng_loader

from parakeet.errors import ParakeetError

# From speak_lib.h.
SYNCHRONOUS = 2
DONT_EXIT = 0x8000
UTF8 = 1
IPA = 2

LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9-]{1,30})?")
# Such as `(en)`, around a word that espeak read by another language's rules.
LANGUAGE_SWITCH = re.compile(r"\([^)]*\)")


class _Voice(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
        ("preferences", ctypes.c_ubyte * 4),
        ("score", ctypes.c_int),
        ("spare", ctypes.c_void_p),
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

    def choose(self, language: str) -> None:
        if language == self.language:
            return
        self.language = None
        # espeak would open any other name as a path.
        if not LANGUAGE.fullmatch(language) or self.c.espeak_SetVoiceByName(language.encode()):
            raise ParakeetError(
                f"espeak-ng has no language {language!r}. It has {', '.join(self.languages())}"
            )
        self.language = language

    def languages(self) -> list[str]:
        names = []
        for voice in self.c.espeak_ListVoices(None):
            if not voice:
                break
            names.append(os.path.basename(voice.contents.identifier.decode()).lower())
        return sorted(filter(LANGUAGE.fullmatch, names))


_lock = threading.Lock()
_library = functools.cache(_Library)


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
