"""The label file beside a bag: `start,end,intent`, and optionally `person` and `time`."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from qmind_ros.bags.labels import Interval, intent_index
from qmind_ros.bags.source import LABELS_SUFFIX
from qmind_ros.errors import QmindError, suggest
from qmind_ros.files import read_text
from qmind_ros.sensing.frames import SECOND
from qmind_ros.spelling import folded
from qmind_ros.tables import MOST_TABLE_BYTES, Row, Table, read_table

_ROUNDING_NS = 1000  # a stamp that has been through a float is this far out at most
_TOUCHING_NS = SECOND // 1000
_LEAST_NANOSECOND_STAMP = 10**15
_CLOCK_TIME = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,9})?)")
_JSON_SPAN = re.compile(r'\{\s*"+(start|end)"+\s*:')
_MOST_OVERHANG = 10  # times the bag's length
_TO_THE_END_NS = 10**25  # no time in any unit, so it is meant to overhang
_OTHER_UNITS = {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_STAMPS, _ELAPSED = "stamp", "elapsed"


@dataclass(frozen=True)
class BagTimes:
    """Where a bag lies on the clock of its frames."""

    start_ns: int  # when the recording began
    first_ns: int  # the same, or its first frame if that is earlier
    last_ns: int
    clock_offset_ns: int  # from receive times to stamps, if they are on different clocks
    period_ns: int


def label_path(bag: Path) -> Path:
    """`BAG.labels.csv`. For a bag that is one file, its suffix may be left out."""
    bag = bag.resolve() if bag.name in ("", "..") else bag
    names = [bag.name] if bag.is_dir() else [bag.name, bag.stem]
    paths = [bag.with_name(name + LABELS_SUFFIX) for name in names]
    return next((path for path in paths if path.exists()), paths[-1])


def label_table(path: Path) -> Table[list[Row]]:
    try:
        table = read_table(path, "label file", ("start", "end", "intent"), ("person", "time"))
    except QmindError:
        if _holds_json(path):
            raise QmindError(
                f"{path} holds its intervals as JSON, as Label Studio exports them. Write each as "
                "a row of its own, under the header start,end,intent."
            ) from None
        raise
    # Other columns are ignored, but to ignore this one would give its labels to everyone.
    alike = [name for name in table.columns if name.casefold().startswith("person")]
    if alike and "person" not in alike:
        raise QmindError(f"{path}: the column '{alike[0]}' is not known. Call it 'person'.")
    return table


def _holds_json(path: Path) -> bool:
    with suppress(QmindError):
        return bool(_JSON_SPAN.search(read_text(path, "label file", MOST_TABLE_BYTES)))
    return False


def read_label_file(
    path: Path, intents: Sequence[str], times: BagTimes, people: Collection[str]
) -> tuple[list[Interval], bool]:
    """The labels, and whether the file's times are the recorder's and not the sensors'.

    `people` are the ids in the bag; a task without {person} has only the empty one.
    """
    rows = label_table(path).rows
    stated, follows_recorder = stated_intervals(rows, intents, times, people)
    return [_within(each, times) for each in stated], follows_recorder


def stated_intervals(
    rows: list[Row], intents: Sequence[str], times: BagTimes, people: Collection[str]
) -> tuple[list[Interval], bool]:
    """The same, with each row's times as stamps, and otherwise just as they are written."""
    if not rows:
        return [], False
    written = [_interval(row, intents, people) for row in rows]
    _refuse_other_units(rows, written, times)
    shift_ns = _shift(rows, written, times)
    intervals = [
        e._replace(start_ns=e.start_ns + shift_ns, end_ns=e.end_ns + shift_ns) for e in written
    ]
    _refuse_conflicts(rows, [_within(each, times) for each in intervals], intents)
    return intervals, shift_ns != 0


def _within(interval: Interval, times: BagTimes) -> Interval:
    return interval._replace(
        start_ns=max(interval.start_ns - _ROUNDING_NS, times.first_ns - 1),
        end_ns=min(interval.end_ns + _ROUNDING_NS, times.last_ns + 1),
    )


def _interval(row: Row, intents: Sequence[str], people: Collection[str]) -> Interval:
    start_ns, end_ns = _nanoseconds(row, "start"), _nanoseconds(row, "end")
    if end_ns < start_ns:
        row.refuse("the label ends before it starts. Swap start and end.")
    if end_ns == start_ns and "e" in row.text("end").lower():
        row.refuse(
            f"'{row.text('end')}' has lost its digits, as spreadsheets shorten long numbers. "
            "Format the columns as text, or give seconds from the bag's start."
        )
    if not row.text("intent"):
        row.refuse("the intent is empty. Fill it in, or remove the row.")
    try:
        intent = intent_index(row.text("intent"), intents)
    except QmindError as error:
        row.refuse(str(error))
    return Interval(start_ns, end_ns, intent, _person(row, people))


def _nanoseconds(row: Row, column: str) -> int:
    if clock := _CLOCK_TIME.fullmatch(row.text(column)):
        hours, minutes, rest = clock.groups()
        seconds = int(hours or 0) * 3600 + int(minutes) * 60 + Decimal(rest.replace(",", "."))
    else:
        seconds = row.decimal(column)
    return round(seconds if seconds >= _LEAST_NANOSECOND_STAMP else seconds * SECOND)


def _person(row: Row, people: Collection[str]) -> str:
    person = row.text("person")
    if not person or "" in people:
        return ""
    if person in people:
        return person
    alike = [each for each in people if folded(each) == folded(person)]
    if len(alike) != 1:
        row.refuse(f"the person '{person}' is not in the bag. {suggest(person, sorted(people))}")
    return alike[0]


def _refuse_other_units(rows: list[Row], written: list[Interval], times: BagTimes) -> None:
    row, last = max(zip(rows, written, strict=True), key=lambda pair: pair[1].end_ns)
    length_ns = max(times.last_ns - times.start_ns, SECOND)
    if last.end_ns >= _TO_THE_END_NS:
        return
    for origin_ns in (times.start_ns, times.start_ns - times.clock_offset_ns, 0):
        if 0 <= last.end_ns - origin_ns <= max(_MOST_OVERHANG * length_ns, 120 * SECOND):
            return
    for unit, in_a_second in _OTHER_UNITS.items():
        ends = (last.end_ns / in_a_second - origin_ns for origin_ns in (0, times.start_ns))
        if any(0 < end_ns <= 1.1 * length_ns for end_ns in ends):
            row.refuse(
                f"it ends at {row.text('end')}, and the bag lasts {length_ns / SECOND:.1f} s. Are "
                f"the times in {unit}? Give them in seconds, or correct this one."
            )
    if any(0 <= last.start_ns - origin_ns <= length_ns for origin_ns in (0, times.first_ns)):
        row.refuse(
            f"it ends long after the bag, which lasts {length_ns / SECOND:.1f} s. Correct it."
        )


def _shift(rows: list[Row], written: list[Interval], times: BagTimes) -> int:
    """What to add to the file's times to make them stamps: the one reading that fits the bag."""
    shifts = {_STAMPS: [0, times.clock_offset_ns], _ELAPSED: [times.start_ns]}
    stated = {row.text("time").lower(): row for row in rows if row.text("time")}
    for word, row in stated.items():
        if word not in shifts or len(stated) > 1:
            row.refuse(f"`time` must be {_STAMPS} in every row, or {_ELAPSED} in every row.")
    readings = [shift for word in stated or shifts for shift in shifts[word]]

    def outside(shift_ns: int) -> list[Row]:
        first_ns, last_ns = times.first_ns - shift_ns, times.last_ns - shift_ns
        pairs = zip(rows, written, strict=True)
        return [row for row, each in pairs if each.end_ns < first_ns or each.start_ns > last_ns]

    def overhangs(shift_ns: int) -> bool:
        early_ns = times.first_ns - shift_ns - min(each.start_ns for each in written)
        late_ns = max(each.end_ns for each in written) + shift_ns - times.last_ns
        return max(early_ns, late_ns) > times.period_ns

    misses = {shift: outside(shift) for shift in readings}
    fitting = [shift for shift, missed in misses.items() if not missed]
    if not fitting:
        min(misses.values(), key=len)[0].refuse(
            f"the label lies wholly outside the bag, which runs from {times.first_ns / SECOND:.3f} "
            f"to {times.last_ns / SECOND:.3f} as stamps, or from 0 to "
            f"{(times.last_ns - times.start_ns) / SECOND:.3f} in seconds from its start. "
            "Correct or remove the row."
        )
    fitting = [shift for shift in fitting if not overhangs(shift)] or fitting
    if 0 in fitting:  # stamps are the sensors', unless they fit only the recorder's clock
        fitting = [shift for shift in fitting if not shift or shift != times.clock_offset_ns]
    if max(fitting) - min(fitting) > times.period_ns:
        rows[0].refuse(
            f"the bag starts at {times.start_ns / SECOND:.3f} s, so these times could be stamps "
            f"or seconds from its start. Add a column `time` that says {_STAMPS} or {_ELAPSED}."
        )
    return fitting[0]


def _refuse_conflicts(rows: list[Row], intervals: list[Interval], intents: Sequence[str]) -> None:
    # For each person and intent, the row that reaches furthest so far; under None, anyone's.
    furthest: dict[str | None, dict[int, tuple[int, int]]] = {}
    for row, each in sorted(zip(rows, intervals, strict=True), key=lambda pair: pair[1]):
        for rival in (each.person, "") if each.person else (None,):
            for intent, (end_ns, line) in furthest.get(rival, {}).items():
                if intent != each.intent and end_ns - each.start_ns > _TOUCHING_NS:
                    row.refuse(
                        f"'{intents[each.intent]}' overlaps '{intents[intent]}' of line {line}. "
                        "Shorten one of them, or say which `person` each is for."
                    )
        for owner in (each.person, None):
            # With targets, each row may have an intent of its own, so those that are over go.
            ends = furthest[owner] = {
                k: v for k, v in furthest.get(owner, {}).items() if v[0] > each.start_ns
            }
            ends[each.intent] = max(ends.get(each.intent, (0, 0)), (each.end_ns, row.line))
