"""The error that users see."""

import difflib
from collections.abc import Iterable


class QmindError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def suggest(name: str, known: Iterable[str], most: int = 12) -> str:
    """The remedy for a name that is not among `known`."""
    names = list(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:most])}{', ...' if len(names) > most else '.'}"
