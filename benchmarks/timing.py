"""Timing a call or a command, and printing a table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple


def best_seconds(call: Callable[[], object], repeats: int = 9) -> float:
    """The least processor time of `call`, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times[1:])


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Markdown, a row at a time, as the rows are measured."""
    columns = list(header)
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


class Run(NamedTuple):
    seconds: float  # on the clock
    megabytes: float  # at the peak


def run_qmind(*words: object, checkout: Path | None = None) -> Run:
    """Run the command: this checkout's, or another's."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "qmind_ros", *map(str, words)]
    process = subprocess.Popen(command, cwd=checkout, stdout=quiet, stderr=quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed.")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)
