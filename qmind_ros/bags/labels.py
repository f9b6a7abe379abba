"""Labels as intervals of time: from label messages, and painted onto frames."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qmind_ros.bags.reader import Bag, Message
from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.stamps import stamp_of
from qmind_ros.spelling import folded

UNLABELLED = -1
FOREVER_NS = 2**63 - 1


class Interval(NamedTuple):
    start_ns: int
    end_ns: int  # included, unless another interval starts there
    intent: int
    person: str = ""  # empty for everyone


def intent_index(name: str, intents: Sequence[str]) -> int:
    """Which intent the user means, in any letter case and with spaces for underscores."""
    if name in intents:
        return intents.index(name)
    alike = [index for index, intent in enumerate(intents) if _plain(intent) == _plain(name)]
    if len(alike) != 1:
        raise QmindError(f"'{name}' is not an intent of the task. {suggest(name, intents)}")
    return alike[0]


def distinct_intents(names: Iterable[str]) -> list[str]:
    """The names in their first spelling, without those that `intent_index` takes as the same."""
    first: dict[str, str] = {}
    for name in names:
        if name:
            first.setdefault(_plain(name), name)
    return list(first.values())


def _plain(name: str) -> str:
    return "_".join(folded(name).split())


def read_label_messages(
    bag: Bag, messages: Iterable[Message], intents: Sequence[str], offset_ns: int, has_people: bool
) -> list[Interval]:
    """`offset_ns` leads from the bag's receive times to the clock of its frames."""
    changes = []
    for topic, received_ns, message in messages:
        try:
            intent = intent_index(message.intent, intents) if message.intent else UNLABELLED
        except QmindError as error:
            raise QmindError(
                f"{bag.path}, {topic} at {(received_ns - bag.start_ns) / SECOND:.1f} s: {error} "
                "Add it to `intents`, or write a label file, which replaces these messages."
            ) from None
        stamp_ns, _ = stamp_of(message, received_ns)
        if abs(stamp_ns - received_ns) < abs(stamp_ns - received_ns - offset_ns):
            stamp_ns += offset_ns
        changes.append((stamp_ns, message.person if has_people else "", intent))
    return _intervals_between(changes)


def _intervals_between(changes: Iterable[tuple[int, str, int]]) -> list[Interval]:
    """Intervals from (stamp, person, intent) changes. One for everyone replaces all others."""
    closed: list[Interval] = []
    running: dict[str, Interval] = {}
    for stamp_ns, person, intent in sorted(changes, key=lambda change: change[0]):
        for ended in [name for name in running if person in ("", name)]:
            closed.append(running.pop(ended)._replace(end_ns=stamp_ns - 1))
        running[person] = Interval(stamp_ns, FOREVER_NS, intent, person)
    return [*closed, *running.values()]


def runs(codes: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last frame of each stretch with one code."""
    firsts = np.flatnonzero(np.diff(codes, prepend=UNLABELLED - 1))
    return [*zip(firsts.tolist(), (np.append(firsts[1:], len(codes)) - 1).tolist(), strict=True)]


def labelled_runs(labels: np.ndarray) -> list[tuple[int, int]]:
    return [(first, last) for first, last in runs(labels) if labels[first] != UNLABELLED]


class LabelTimeline:
    """Gives each frame the intent of the latest interval that has begun and not ended."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        by_person = defaultdict(list)
        for interval in sorted(intervals, key=lambda interval: interval.start_ns):
            by_person[interval.person].append(interval[:3])
        self._tables = {person: np.array(rows, np.int64).T for person, rows in by_person.items()}
        for table in self._tables.values():
            # Only intervals of one intent overlap, so an inner one may run on with the outer.
            table[1] = np.maximum.accumulate(table[1])

    def paint(self, person: str, stamps_ns: np.ndarray) -> np.ndarray:
        labels = np.full(len(stamps_ns), UNLABELLED, np.int64)
        for name in dict.fromkeys(("", person)):
            if name in self._tables:
                starts, ends, intents = self._tables[name]
                latest = np.searchsorted(starts, stamps_ns, side="right") - 1
                inside = (latest >= 0) & (stamps_ns <= ends[latest])
                labels[inside] = intents[latest[inside]]
        return labels
