"""`qmind import`: a CSV log as a bag, on which every other command works."""

import argparse
import shlex
from pathlib import Path

from qmind_ros.bags.importing.columns import ROLES, Columns, find_columns
from qmind_ros.bags.importing.convert import Converter, Imported
from qmind_ros.bags.importing.times import DATE_ORDERS, UNITS, TimeColumn
from qmind_ros.bags.source import LABELS_SUFFIX
from qmind_ros.bags.writer import new_bag
from qmind_ros.cli.progress import printable, progress_bar, show_notes
from qmind_ros.errors import QmindError, listed
from qmind_ros.sensing.spec import RATES
from qmind_ros.tables import stream_table

MOST_REPEATS = 0.1  # of the rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV file with a header")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="BAG", help="a new folder, or a .mcap file"
    )
    for role in ROLES:
        parser.add_argument(f"--{role}", metavar="COLUMN", help=f"if it is not called `{role}`")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="COLUMN", help="leave this one out"
    )
    parser.add_argument("--rate", type=float, metavar="HZ", help="rows a second, in place of times")
    parser.add_argument(
        "--unit", choices=UNITS, help="of the times (default: seconds, or a stamp's)"
    )
    parser.add_argument("--dates", choices=DATE_ORDERS, help="how to read a date like 01/02/2025")


def run(arguments: argparse.Namespace) -> None:
    path, out, rate = arguments.table, arguments.out, arguments.rate
    if rate is not None and not RATES[0] <= rate <= RATES[1]:
        raise QmindError(f"--rate must be from {RATES[0]:g} to {RATES[1]:g} Hz.")
    for name in (out.name, out.name.removesuffix(".mcap")):
        if (labels := out.parent / f"{name}{LABELS_SUFFIX}").exists():
            raise QmindError(f"{labels} would replace the table's labels. Choose another --out.")
    with stream_table(path, "table") as table, progress_bar() as progress:
        chosen = {role: getattr(arguments, role) for role in ROLES}
        columns = find_columns(path, table.columns, chosen, arguments.ignore)
        if not (columns.time or rate):
            raise QmindError(
                f"{path} has no column `time`, among {listed(table.columns)}. Name it with "
                "--time COLUMN, or give --rate HZ."
            )
        times = None if rate else TimeColumn(columns.time, arguments.unit, arguments.dates)
        with new_bag(out) as bag:
            converter = Converter(bag, columns, times, rate)
            imported = converter.convert(table.rows, lambda rows: progress(f"{rows:,} rows", 0.0))
            _check(path, imported)
    if imported.repeats:
        show_notes([f"{imported.repeats:,} rows repeat a time, and will give no frame."])
    print(printable(_summary(columns, imported)))
    print(f"Wrote {out}. Make a task for it with: {shlex.join(['qmind', 'init', str(out)])}")


def _check(path: Path, imported: Imported) -> None:
    if imported.repeats > MOST_REPEATS * imported.rows:
        raise QmindError(
            f"{path}: {imported.repeats:,} of {imported.rows:,} rows have the time of the row "
            "above. Save the times with more digits, give --rate HZ or, if the rows are of several "
            "people, give --person COLUMN."
        )
    if imported.slow_steps > imported.rows / 2:
        raise QmindError(f"{path}: most rows are 10 s or more apart. Is --unit ms missing?")


def _summary(columns: Columns, imported: Imported) -> str:
    labels = [f"{name} {count:,}" for name, count in imported.labels.items() if name]
    return (
        f"Rows: {imported.rows:,}   Numbers: {listed(columns.numbers, most=12)}\n"
        f"Labelled rows: {listed(labels, most=12) or 'none'}"
    )
