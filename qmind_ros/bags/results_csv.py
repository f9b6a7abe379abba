"""A replay as a table, with a row for each frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from qmind_ros.bags.replay import Sink
from qmind_ros.belief.estimate import Estimate
from qmind_ros.files import atomic_write
from qmind_ros.sensing.frames import SECOND

COLUMNS = ("stamp", "person", "episode", "coherence", "action")
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEED_QUOTES = frozenset(',;"\t\r\n')  # spreadsheets in some countries split at the semicolon


@contextmanager
def csv_sink(path: Path, intents: Sequence[str]) -> Iterator[Sink]:
    """The file appears only if the block ends without an error."""
    # One format for the whole row takes a third of the time of the csv module.
    row = "%s%d.%09d,%s,%d,%.12g,%s" + ",%.12g" * len(intents) + "\n"
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join([*COLUMNS, *(text_cell(f"p_{name}") for name in intents)]) + "\n")

        def write(estimate: Estimate, events: list[Any]) -> None:
            if estimate.episode_ended:
                return
            stamp = "-" * (estimate.stamp_ns < 0), *divmod(abs(estimate.stamp_ns), SECOND)
            person, action = text_cell(estimate.person), text_cell(events[-1].action)
            cells = person, estimate.episode, estimate.coherence, action
            file.write(row % (*stamp, *cells, *estimate.probabilities))

        yield write


@lru_cache(maxsize=4096)
def text_cell(name: str) -> str:
    """A name as a CSV cell that no spreadsheet runs as a formula."""
    if name.lstrip().startswith(_FORMULA_STARTS):
        name = f"'{name}"
    return name if _NEED_QUOTES.isdisjoint(name) else '"' + name.replace('"', '""') + '"'
