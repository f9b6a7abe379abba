"""A replay as a table, with a row for each frame."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.files import atomic_write
from qmind_ros.model.model import Model
from qmind_ros.replay.run import Sink
from qmind_ros.sensing.frames import SECOND

COLUMNS = ("stamp", "person", "episode", "coherence", "action")
_FORMULA_STARTS = ("=", "+", "-", "@")
_OTHER_SEPARATORS = re.compile("[;\t\r]")  # spreadsheets in some countries split at the semicolon


@contextmanager
def csv_sink(path: Path, model: Model) -> Iterator[Sink]:
    """The file appears only if the block ends without an error."""
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = CsvWriter(file)
        beliefs = [f"p_{intent}" for intent in model.task.intents] or ["target", "confidence"]
        table.write([*COLUMNS, *beliefs])

        def write(estimate: Estimate | None, events: list[Any]) -> None:
            if estimate is None or estimate.episode_ended:
                return
            stamp = as_seconds(estimate.stamp_ns)
            person, action = as_text(estimate.person), as_text(events[-1].action)
            cells = [stamp, person, str(estimate.episode), f"{estimate.coherence:.12g}", action]
            table.write(cells + _belief_cells(estimate))

        yield write


def _belief_cells(estimate: Estimate) -> list[str]:
    if estimate.targets is None:
        return [f"{p:.12g}" for p in estimate.probabilities]
    names, confidence = (*estimate.targets.ids, NONE), max(estimate.probabilities)
    return [as_text(names[estimate.probabilities.index(confidence)]), f"{confidence:.12g}"]


class CsvWriter:
    """Rows whose cells stay whole, whichever separator a spreadsheet expects."""

    def __init__(self, file: TextIO) -> None:
        self._plain = csv.writer(file, lineterminator="\n")
        self._quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)

    def write(self, cells: list[str]) -> None:
        (self._quoted if _OTHER_SEPARATORS.search("".join(cells)) else self._plain).writerow(cells)


def as_seconds(stamp_ns: int) -> str:
    seconds, nanoseconds = divmod(abs(stamp_ns), SECOND)
    return f"{'-' * (stamp_ns < 0)}{seconds}.{nanoseconds:09d}"


def as_text(name: str) -> str:
    """A name that no spreadsheet runs as a formula."""
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name
