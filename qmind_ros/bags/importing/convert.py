"""Each row of a table as a JointState, whose names are the columns', with its label and episode."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer

from qmind_ros.bags.importing.columns import Columns
from qmind_ros.bags.importing.times import TimeColumn
from qmind_ros.bags.playback import EPISODE_END_TYPE, LABEL_TYPE
from qmind_ros.messages.definitions import own_typestore
from qmind_ros.sensing.fields import JOINT_STATE
from qmind_ros.sensing.frames import SECOND
from qmind_ros.spelling import folded
from qmind_ros.tables import Row

TOPIC = "/table"
MOST_PEOPLE = 10_000
PAUSE_NS = 10 * SECOND  # before an episode whose times start anew
_LONGEST_LEAD_NS = SECOND // 10
_NOTHING = np.empty(0)


@dataclass
class Imported:
    rows: int = 0
    repeats: int = 0  # rows with the time of the one before
    slow_steps: int = 0  # of more than PAUSE_NS
    labels: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class _Person:
    id: str
    last_ns: int | None = None
    shift_ns: int = 0
    label: str = ""
    episode: str = ""


class Converter:
    """With no `times`, each person's rows come at `rate`."""

    def __init__(
        self, bag: Writer, columns: Columns, times: TimeColumn | None, rate: float
    ) -> None:
        self._bag, self._columns, self._times, self._rate = bag, columns, times, rate
        self._store, self._names = own_typestore(), list(columns.numbers)
        self._connections: dict[str, Any] = {}
        self._people: dict[str, _Person] = {}
        self._spellings: dict[str, str] = {}  # the first of each label
        self._counts = Counter[str]()
        self._imported = Imported()

    def convert(self, rows: Iterable[Row], progress: Callable[[int], None]) -> Imported:
        for row in rows:
            self._take(row)
            self._imported.rows += 1
            if self._imported.rows % 10_000 == 0:
                progress(self._imported.rows)
        return self._imported

    def _take(self, row: Row) -> None:
        columns, name = (
            self._columns,
            row.text(self._columns.person) if self._columns.person else "",
        )
        person = self._people.get(name) or self._meet(row, name)
        label, episode = (
            row.text(each) if each else "" for each in (columns.label, columns.episode)
        )
        label = self._spellings.setdefault(folded(label), label)
        time_ns = self._time_of(row, person, is_new=episode != person.episode)
        last_ns = time_ns if person.last_ns is None else person.last_ns
        # Between the rows, because a frame may take a sample from a little after its own time.
        change_ns = time_ns - min((time_ns - last_ns) // 2, _LONGEST_LEAD_NS)
        if episode != person.episode and person.last_ns is not None:
            self._write("/qmind/episode_end", EPISODE_END_TYPE, change_ns, person.id)
        if label != person.label:
            self._write("/qmind/label", LABEL_TYPE, change_ns, person.id, label)
        topic = f"/humans/persons/{person.id}{TOPIC}" if person.id else TOPIC
        values = np.array(columns.read_numbers(row))
        self._write(topic, JOINT_STATE, time_ns, self._names, values, _NOTHING, _NOTHING)
        self._imported.repeats += time_ns == person.last_ns
        self._imported.slow_steps += time_ns - last_ns >= PAUSE_NS
        self._imported.labels[label] += 1
        person.last_ns, person.label, person.episode = time_ns, label, episode

    def _meet(self, row: Row, name: str) -> _Person:
        id_ = re.sub(r"\W", "_", name, flags=re.ASCII)  # as a topic's name must have it
        if self._columns.person and not name:
            row.refuse(f"{self._columns.person} is empty. Fill it in, or remove the row.")
        if any(each.id == id_ for each in self._people.values()):
            row.refuse(f"'{name}' and another person would both be '{id_}'. Rename one.")
        if len(self._people) == MOST_PEOPLE:
            row.refuse(f"a table may have {MOST_PEOPLE:,} people. Split it.")
        return self._people.setdefault(name, _Person(id_))

    def _time_of(self, row: Row, person: _Person, is_new: bool) -> int:
        if self._times:
            time_ns = self._times.read(row) + person.shift_ns
        else:
            time_ns = round(self._counts[person.id] * SECOND / self._rate)
            self._counts[person.id] += 1
        if person.last_ns is None or time_ns >= person.last_ns + is_new:
            return time_ns
        if not is_new:
            row.refuse(
                "its time is before that of the row above. Sort the rows by time or, if each trial "
                "starts anew, name the column that tells them apart with --episode."
            )
        person.shift_ns += person.last_ns + PAUSE_NS - time_ns
        return person.last_ns + PAUSE_NS

    def _write(self, topic: str, kind: str, time_ns: int, *fields: Any) -> None:
        if (connection := self._connections.get(topic)) is None:
            connection = self._bag.add_connection(topic, kind, typestore=self._store)
            self._connections[topic] = connection
        types = self._store.types
        stamp = types["builtin_interfaces/msg/Time"](*divmod(time_ns, SECOND))
        message = types[kind](types["std_msgs/msg/Header"](stamp, ""), *fields)
        self._bag.write(connection, time_ns, self._store.serialize_cdr(message, kind))
