"""Timing a call, and printing a table."""

import time
from collections.abc import Callable, Iterable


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
