"""A CSV file of answer counts, as one table for each order in which questions were asked."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qmind_ros.errors import QmindError
from qmind_ros.hsm.fitting import Counts
from qmind_ros.spelling import folded
from qmind_ros.tables import Row, read_table

MOST_POLL_QUESTIONS = 8
MOST_VALUES = 12
MOST_COUNT = 1e9

_Cell = tuple[tuple[str, str], ...]  # (question, value), once or twice


@dataclass(frozen=True)
class Poll:
    questions: tuple[str, ...]
    values: tuple[tuple[str, ...], ...]  # of each question
    tables: tuple[Counts, ...]
    warnings: tuple[str, ...] = ()

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values]


def read_poll(path: Path) -> Poll:
    required = ("first", "first_value", "second", "second_value", "count")
    rows = read_table(path, "table of answers", required, ["n"]).rows
    names: dict[str, str] = {}
    spellings: dict[str, dict[str, str]] = {}
    cells: dict[_Cell, Row] = {}
    for row in rows:
        if row.text("first").casefold() in ("total", "totals") and not row.text("first_value"):
            continue
        cell = _read_cell(row, names, spellings)
        if cell in cells:
            row.refuse(
                f"these answers were already counted on line {cells[cell].line}. Merge them."
            )
        if not 0 <= row.count("count") <= MOST_COUNT:
            row.refuse(f"count is {row.text('count')}. Give a number from 0 to {MOST_COUNT:,.0f}.")
        cells[cell] = row
    if not any(len(cell) == 2 for cell in cells):
        raise QmindError(f"{path}: no row has a second question. Count answers to pairs of them.")
    values = {name: _in_order(list(spellings[name].values())) for name in sorted(spellings)}
    for cell, row in cells.items():
        for name, value in cell:
            if len(values[name]) < 2:
                row.refuse(
                    f"'{value}' is the only answer to '{name}'. Check the spelling, or add "
                    "its other answers with a count of 0."
                )
    return _tabulate(cells, values)


def _read_cell(row: Row, names: dict[str, str], spellings: dict[str, dict[str, str]]) -> _Cell:
    """The row's questions and values, each spelled as it was when first seen."""
    cell = []
    for column in ("first", "second"):
        name, value = row.text(column), row.text(f"{column}_value")
        if column == "second" and not name and not value:
            break
        if not name or not value:
            row.refuse(f"{column}{'_value' if name else ''} is empty. Fill it in.")
        name = names.setdefault(folded(name), name)
        known = spellings.setdefault(name, {})
        number = _as_number(value)
        value = value if number is None else f"{number:.12g}"
        cell.append((name, known.setdefault(folded(value), value)))
        if len(names) > MOST_POLL_QUESTIONS:
            row.refuse(f"there may be at most {MOST_POLL_QUESTIONS} questions. Split the file.")
        if len(known) > MOST_VALUES:
            row.refuse(f"'{name}' may have at most {MOST_VALUES} answers. Merge some.")
    if len(cell) == 2 and cell[0][0] == cell[1][0]:
        row.refuse(f"'{cell[0][0]}' is both first and second. Name two different questions.")
    return tuple(cell)


def _as_number(value: str) -> float | None:
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _in_order(values: list[str]) -> tuple[str, ...]:
    """Numbers rise, and words keep the order of the file."""
    is_numeric = all(_as_number(value) is not None for value in values)
    return tuple(sorted(values, key=float) if is_numeric else values)


def _tabulate(cells: dict[_Cell, Row], values: dict[str, tuple[str, ...]]) -> Poll:
    counts: dict[tuple[str, ...], np.ndarray] = {}
    first_rows: dict[tuple[str, ...], Row] = {}
    for cell, row in cells.items():
        order = tuple(name for name, _ in cell)
        table = counts.setdefault(order, np.zeros([len(values[name]) for name in order]))
        table[tuple(values[name].index(value) for name, value in cell)] = row.count("count")
        first_rows.setdefault(order, row)
    warnings = []
    for order, row in first_rows.items():
        total, title = counts[order].sum(), " then ".join(order)
        if total <= 1.01:
            row.refuse(f"the counts of {title} add up to {total:g}. Count people, not shares.")
        if row.text("n") and not math.isclose(row.count("n"), total, rel_tol=1e-3):
            warnings.append(
                f"{row.path}, line {row.line}: n is {row.text('n')}, but the counts of {title} "
                f"add up to {total:g}. The counts are used. Is a row missing?"
            )
    questions = tuple(values)
    tables = [Counts(tuple(map(questions.index, order)), counts[order]) for order in sorted(counts)]
    return Poll(questions, tuple(values.values()), tuple(tables), tuple(warnings))
