"""The error that users see, and help in wording it."""

import difflib
from collections.abc import Iterable, Sequence


class QmindError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class PlacedError(QmindError):
    """One whose cause can be shown by itself, where the place is already clear."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(place, cause)
        self.place, self.cause = place, cause

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Names for a sentence, cut short if there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among `known`."""
    names = list(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {listed(names, most=12)}."
