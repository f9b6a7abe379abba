"""What each column of a table is, and the numbers in its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.layout import MOST_FEATURES
from qmind_ros.tables import Row, column_key

# The usual names of the columns that hold no measurement. Each has an option of its own name.
ROLES = {
    "time": ("time", "stamp", "timestamp", "time_(s)", "time_[s]", "time_s"),
    "label": ("label",),
    "person": ("person",),
    "episode": ("episode",),
}
_WORDS = {"true": 1.0, "false": 0.0}
_WORDS |= dict.fromkeys(("", "-", "na", "n/a", "#n/a", "null", "none"), math.nan)


@dataclass(frozen=True)
class Columns:
    """Their names as the table has them; empty for a role that none has."""

    numbers: tuple[str, ...]
    time: str
    label: str
    person: str
    episode: str

    def read_numbers(self, row: Row) -> list[float]:
        """NaN where missing."""
        cells = [row.cells.get(name) or "nan" for name in self.numbers]
        mark, other = ",." if row.shown_marks == "," else ".,"
        if other not in "".join(cells):
            try:
                return [float(cell.replace(mark, ".")) for cell in cells]
            except ValueError:
                pass
        return [_number(row, name) for name in self.numbers]


def find_columns(
    path: Path, names: Sequence[str], chosen: dict[str, str | None], ignored: Sequence[str]
) -> Columns:
    """`chosen` has the names that the user gave for any of the ROLES."""
    by_key = {column_key(name): name for name in names}

    def find(name: str) -> str:
        if column_key(name) not in by_key:
            raise QmindError(f"{path} has no column '{name}'. {suggest(name, names)}")
        return name if name in names else by_key[column_key(name)]

    left_out = {*map(find, ignored)}
    roles = {role: find(name) for role, name in chosen.items() if name}
    free = {key: name for key, name in by_key.items() if name not in {*left_out, *roles.values()}}
    for role, usual in ROLES.items():
        roles.setdefault(role, next((free[key] for key in usual if key in free), ""))
    numbers = tuple(name for name in names if name not in {*left_out, *roles.values()})
    if not 0 < len(numbers) <= MOST_FEATURES:
        raise QmindError(
            f"{path} has {len(numbers):,} columns of numbers, and from 1 to {MOST_FEATURES:,} are "
            "allowed. Leave some out with --ignore, or add some."
        )
    return Columns(numbers, **roles)


def _number(row: Row, column: str) -> float:
    text = row.text(column).lower()
    if text in _WORDS:
        return _WORDS[text]
    if text.lstrip("+-") in ("nan", "inf", "infinity"):
        return float(text)
    if not any(map(str.isdigit, text)) or text[0].isalpha():
        row.refuse(
            f"{column} is '{row.text(column)}', which is not a number. Correct it, or say what the "
            "column is with --label, --person or --ignore."
        )
    return float(row.decimal(column))
