"""`qmind import` on long tables, and the Python API on frames.

python -m benchmarks.speed.tables
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import qmind_ros
from benchmarks.speed.training import simulate
from benchmarks.timing import best_seconds, print_table, run_qmind

COLUMNS = 12


def write_table(path: Path, rows: int, is_european: bool) -> None:
    """At 100 Hz. A European one has dates, semicolons and decimal commas."""
    numbers = np.random.default_rng(0).normal(size=(1000, COLUMNS))
    cells, start = [",".join(f"{x:.6f}" for x in row) for row in numbers], datetime(2025, 1, 31)
    with path.open("w") as file:
        header = ["time", *(f"value_{n}" for n in range(COLUMNS)), "label"]
        print(*header, sep=";" if is_european else ",", file=file)
        for row in range(rows):
            time, rest = f"{row / 100:.2f}", f",{cells[row % 1000]},{'ab'[row // 300 % 2]}"
            if is_european:
                time = f"{start + timedelta(seconds=row / 100):%d.%m.%Y %H:%M:%S,%f}"
                rest = rest.replace(",", ";").replace(".", ",")
            file.write(f"{time}{rest}\n")


def import_rows() -> Iterator[list[str]]:
    for rows, is_european in ((100_000, False), (1_000_000, False), (1_000_000, True)):
        with TemporaryDirectory() as folder:
            write_table(table := Path(folder, "log.csv"), rows, is_european)
            seconds, megabytes = run_qmind("import", table, "--out", Path(folder, "bag"))
        name = f"{rows:,} rows{', with dates and decimal commas' * is_european}"
        yield [name, f"{seconds:.1f} s", f"{megabytes:.0f} MB"]


def python_rows() -> Iterator[list[str]]:
    episodes = simulate(96).train
    model = qmind_ros.fit(
        [e.frames for e in episodes], [e.labels for e in episodes], variant="full"
    )
    for repeats in (1, 1000):
        x = np.tile(episodes[0].frames, (repeats, 1))
        seconds = best_seconds(lambda x=x: model.predict(x), repeats=3)
        yield [f"`predict`, {len(x):,} frames", f"{1e6 * seconds / len(x):.0f} µs"]
    belief = model.start()
    seconds = best_seconds(lambda: [belief.update(frame) for frame in x[:600]], repeats=3)
    yield ["`update`, with its decision", f"{1e6 * seconds / 600:.0f} µs"]


if __name__ == "__main__":
    print_table([f"`qmind import`, {COLUMNS} numbers a row", "Time", "Peak memory"], import_rows())
    print_table(["6 intents, 12 values", "CPU a frame"], python_rows())
