"""CSV files as spreadsheets and loggers save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NoReturn, TextIO

from qmind_ros.errors import QmindError
from qmind_ros.files import read_text, reading

MOST_TABLE_BYTES = 32 * 2**20
MOST_TITLE_ROWS = 50
_SEPARATORS = "\t;|,"  # the comma is last, as it also stands in titles and numbers
_ROWS_FOR_MARKS = 2000  # of a table that is streamed
_SHIELD = re.compile(r"^'(?=[=+@-])")  # which keeps a spreadsheet from running a name as a formula
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][+-]?\d{1,2})?")
_EVIDENT_DECIMAL = re.compile(r"[+-]?(?:(?:0?|\d{4,})([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))")
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,.' ])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")

Record = tuple[int, list[str]]  # a line's number, and its cells
# From the first rows as one separator parts them, the place of the header among them.
HeaderFinder = Callable[[list[list[str]]], int | None]


@dataclass(slots=True)
class Row:
    """One row of a user's table, whose errors name the file and the line."""

    path: Path
    line: int
    cells: dict[str, str]
    shown_marks: str = ""  # the decimal marks that the file's other numbers show
    usual_marks: str = "."  # those that go with its separator

    def refuse(self, problem: str) -> NoReturn:
        raise QmindError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        """The cell without its padding; empty if the row or the table lacks it."""
        return _SHIELD.sub("", self.cells.get(column, ""))

    def count(self, column: str) -> float:
        """A number of people is as likely 1.200 as 1.2, so only other numbers can settle it."""
        return float(self._decimal(column, self.shown_marks))

    def decimal(self, column: str) -> Decimal:
        """The cell as an exact number: a float cannot hold a stamp to the nanosecond."""
        return self._decimal(column, self.shown_marks or self.usual_marks)

    def _decimal(self, column: str, decimal_marks: str) -> Decimal:
        written = self.text(column)
        text = " ".join(written.split()).replace("−", "-").replace("’", "'")
        if grouped := _GROUPED_NUMBER.fullmatch(text):
            mark = grouped[1]
            lone = mark in ",." and text.count(",") + text.count(".") == 1
            if not lone:
                text = text.replace(mark, "")
            elif mark not in decimal_marks:
                self.refuse(
                    f"{column} is '{written}', which could mean {text.replace(mark, '')} or "
                    f"{text.replace(',', '.')}. Write it with no such mark, or with four decimals."
                )
        text = text.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(text):
            self.refuse(f"{column} is '{written}', which is not a number. Write it like 12.5.")
        return Decimal(text)


@dataclass(frozen=True)
class Table[Rows: Iterable[Row]]:
    columns: tuple[str, ...]  # those asked for are named as asked, the others as written
    rows: Rows
    remarks: list[str]  # titles, and the comments among the rows that have been read


def read_table(
    path: Path, what: str, required: Sequence[str], optional: Sequence[str] = ()
) -> Table[list[Row]]:
    """The header is the first row that names every required column, in any letter case and order.

    It tells the separator. Titles above it, empty rows and # comments are passed over.
    """
    file, wanted = (
        io.StringIO(read_text(path, what, MOST_TABLE_BYTES), ""),
        {*map(column_key, required)},
    )

    def find_header(top: list[list[str]]) -> int | None:
        fits = (wanted <= {*map(column_key, row)} and sum(map(bool, row)) > 1 for row in top)
        return next((place for place, fit in enumerate(fits) if fit), None)

    if (table := _table(path, what, file, find_header, (*required, *optional), None)) is None:
        raise QmindError(
            f"{path}: the {what} has no header row with the columns {', '.join(required)}. "
            f"Make its first line: {','.join(required)}"
        )
    return Table(table.columns, list(table.rows), table.remarks)


@contextmanager
def stream_table(path: Path, what: str) -> Iterator[Table[Iterator[Row]]]:
    """A table of numbers, of any length. Its header is the first row of names that spans it."""
    with reading(path, what), path.open(encoding="utf-8-sig", newline="") as file:
        if (table := _table(path, what, file, _first_row_of_names, (), _ROWS_FOR_MARKS)) is None:
            raise QmindError(
                f"{path}: the {what} has no header with rows of numbers under it. Make its first "
                "line the names of two or more columns, like time,x,y,label."
            )
        yield table


def column_key(name: str) -> str:
    """The same for every way to write a column's name."""
    return re.sub(r"[\s_-]+", "_", name.casefold().lstrip("#% "))


def _first_row_of_names(top: list[list[str]]) -> int | None:
    filled = [sum(map(bool, row)) for row in top]
    widest = max((n for n, row in zip(filled, top, strict=True) if _has_number(row)), default=0)
    for spare in (0, 1) if widest else ():  # pandas leaves the name of its index empty
        for place, row in enumerate(top):
            if filled[place] >= max(2, widest - spare) and not _has_number(row):
                return place
    return None


def _has_number(cells: list[str]) -> bool:
    return any(_PLAIN_NUMBER.fullmatch(cell.replace(",", ".")) for cell in cells)


def _table(
    path: Path,
    what: str,
    file: TextIO,
    find_header: HeaderFinder,
    names: Sequence[str],
    rows_for_marks: int | None,
) -> Table[Iterator[Row]] | None:
    known = {column_key(name): name for name in names}
    for separator in _SEPARATORS:
        file.seek(0)
        records = _records(path, what, file, separator)
        top = list(itertools.islice(records, MOST_TITLE_ROWS))
        if (place := find_header([cells for _, cells in top])) is not None:
            break
    else:
        return None
    line, cells = top[place]
    header = [known.get(column_key(cell), cell) for cell in cells]
    columns = tuple(name for name in header if name)
    if len(set(columns)) < len(columns):
        Row(path, line, {}).refuse("two columns have the same name. Remove or rename one.")
    first = top[place + 1 :] + list(itertools.islice(records, rows_for_marks))
    decimals = (_EVIDENT_DECIMAL.fullmatch(cell) for _, cells in first for cell in cells)
    marks = "".join({found[1] or found[2] for found in decimals if found}).replace(separator, "")
    usual_marks = ".," if separator == ";" else "."
    remarks = [" ".join(cells).strip() for _, cells in top[:place]]
    rows = _rows(path, header, itertools.chain(first, records), remarks, marks, usual_marks)
    return Table(columns, rows, remarks)


def _records(path: Path, what: str, file: TextIO, separator: str) -> Iterator[Record]:
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [*map(str.strip, record)]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise QmindError(f"{path}: the {what} is not CSV ({error}). Save it as CSV.") from None


def _rows(
    path: Path, header: list[str], records: Iterable[Record], remarks: list[str], *marks: str
) -> Iterator[Row]:
    keys = [*map(column_key, header)]
    for line, cells in records:
        # A cell such as #REF! or #3 starts no comment.
        if cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:])):
            remarks.append(" ".join(cells).strip())
            continue
        if column_key(cells[0]) == keys[0] and [*map(column_key, cells)] == keys:
            continue
        row = Row(path, line, dict(zip(header, cells, strict=False)), *marks)
        if any(cells[len(header) :]):
            row.refuse("there are more cells than columns. Write decimals with a point.")
        yield row
