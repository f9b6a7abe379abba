"""Reading users' text files, and writing files whole or not at all."""

import csv
import io
import itertools
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from qmind_ros.errors import QmindError

MOST_TABLE_BYTES = 32 * 2**20
MOST_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_SHIELD = re.compile(r"^'(?=[=+@-])")  # which keeps a spreadsheet from running a name as a formula
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][+-]?\d{1,2})?")
_EVIDENT_DECIMAL = re.compile(r"[+-]?(?:(?:0?|\d{4,})([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))")
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,.' ])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def read_text(path: Path, what: str, most_bytes: int) -> str:
    """The text of the file that the user gave as their `what`, such as "task file"."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise QmindError(f"{path}: a {what} may have at most {most_bytes:,} bytes.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise QmindError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise QmindError(f"{path}: the {what} is not UTF-8 text. Save it as UTF-8.") from None


@dataclass(frozen=True)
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
class Table:
    columns: tuple[str, ...]  # those asked for are named as asked, the others as written
    rows: list[Row]


def read_table(
    path: Path, what: str, required: Sequence[str], optional: Sequence[str] = ()
) -> Table:
    """A CSV file as spreadsheets save it.

    The header is the first row that names every required column, in any letter case and order,
    and it tells the separator. Titles above it, empty rows and # comments are passed over.
    """
    text = read_text(path, what, MOST_TABLE_BYTES)
    known = {_column_key(name): name for name in (*required, *optional)}
    try:
        for separator in _SEPARATORS:
            records = _records(text, separator)
            for line, cells in itertools.islice(records, MOST_TITLE_ROWS):
                header = [known.get(_column_key(cell), cell) for cell in cells]
                if set(required) <= set(header) and sum(map(bool, header)) > 1:
                    return _table(Row(path, line, {}), header, list(records), separator)
    except csv.Error as error:
        raise QmindError(f"{path}: the {what} is not CSV ({error}). Save it as CSV.") from None
    raise QmindError(
        f"{path}: the {what} has no header row with the columns {', '.join(required)}. "
        f"Make its first line: {','.join(required)}"
    )


def _column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold().lstrip("# "))


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for record in reader:
        cells = [cell.strip() for cell in record]
        if any(cells):
            yield reader.line_num, cells


def _table(
    top: Row, header: list[str], records: list[tuple[int, list[str]]], separator: str
) -> Table:
    columns = tuple(name for name in header if name)
    if len(set(columns)) < len(columns):
        top.refuse("two columns have the same name. Remove or rename one.")
    decimals = (_EVIDENT_DECIMAL.fullmatch(cell) for _, cells in records for cell in cells)
    marks = "".join({found[1] or found[2] for found in decimals if found})
    marks = marks.replace(separator, "")
    usual_marks = ".," if separator == ";" else "."
    keys, rows = [_column_key(name) for name in header], []
    for line, cells in records:
        # A cell such as #REF! or #3 starts no comment.
        if cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if _column_key(cells[0]) == keys[0] and [_column_key(cell) for cell in cells] == keys:
            continue
        row = Row(top.path, line, dict(zip(header, cells, strict=False)), marks, usual_marks)
        if any(cells[len(header) :]):
            row.refuse("there are more cells than columns. Write decimals with a point.")
        rows.append(row)
    return Table(columns, rows)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    with _scratch_for(path) as scratch:
        yield scratch
        _flush(scratch)
        scratch.replace(path)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace all of the files or none: each is on the disk before the first takes its place."""
    with ExitStack() as stack:
        scratches = {}
        for path, content in contents.items():
            scratch = scratches[path] = stack.enter_context(_scratch_for(path))
            scratch.write_bytes(content)
            _flush(scratch)
        for path, scratch in scratches.items():
            scratch.replace(path)


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        raise QmindError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def _flush(path: Path) -> None:
    with path.open("rb") as written:
        os.fsync(written.fileno())
