"""Telling when two spellings are one name."""

import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    """The same for every letter case, and however an accent is encoded."""
    return unicodedata.normalize("NFC", name.casefold())


def as_known(name: str, known: Iterable[str]) -> str:
    """The known name that looks the same as `name`, or else `name`. macOS splits accents off."""
    names, composed = list(known), unicodedata.normalize("NFC", name)
    alike = (each for each in names if unicodedata.normalize("NFC", each) == composed)
    return name if name in names else next(alike, name)
