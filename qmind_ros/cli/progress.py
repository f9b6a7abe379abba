"""Progress and notes, on standard error so that a command's results can be piped."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

MOST_NOTES = 16
LOG_SECONDS = 10.0  # between lines, where there is no terminal to draw a bar on


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function of the present stage, and the share of the whole job that is done."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield lambda stage, done: bar.update(task, description=printable(stage), completed=done)


def show_notes(notes: Sequence[str]) -> None:
    """Of very many, the first and the last: advice follows the warnings of each bag."""
    if (hidden := len(notes) - MOST_NOTES) > 1:
        half = MOST_NOTES // 2
        notes = [*notes[:half], f"... {hidden:,} more ...", *notes[-half:]]
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)


def printable(text: str) -> str:
    """Text from the user's files, with nothing left in it that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _log_lines() -> Callable[[str, float], None]:
    due = time.monotonic() + LOG_SECONDS

    def log(stage: str, done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            print(f"{done:4.0%} {printable(stage)}", file=sys.stderr)

    return log
