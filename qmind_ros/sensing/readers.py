"""Taking an input's numbers out of a message, from rclpy and rosbags alike.

This runs for every message, so each layout is turned into plain getters once.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from qmind_ros.sensing.layout import InputLayout, Loss, Part
from qmind_ros.sensing.names import Pick, Step, parse_path
from qmind_ros.sensing.poses import rotation_features
from qmind_ros.spelling import folded

Values = Sequence[float]
Columns = tuple[int, ...] | None  # which of the input's features a message gives; None for all
Reader = Callable[[Any], tuple[Columns, Values]]
_Getter = Callable[[Any], Any]

_MOST_JOINT_ORDERS = 256


class UnusableMessage(Exception):
    """A message that must be dropped. The text is the cause, the same for all of its kind."""


class NotListed(UnusableMessage):
    """No element of a list has the value that a path picks by."""


UNREADABLE = (UnusableMessage, AttributeError, TypeError)


def make_reader(layout: InputLayout) -> Reader:
    """A function that gives a message's columns and their values; no columns if it has none."""
    read = _JointReader(layout).read if layout.joints else _field_reader(layout.parts)
    read = _marking_losses(read, layout.losses) if layout.losses else read
    return _as_angles(read) if layout.angles else read


def _marking_losses(read: Reader, losses: Sequence[Loss]) -> Reader:
    signs = [(each.kind, path_getter(each.path), slice(each.start, each.end)) for each in losses]

    def read_marked(message: Any) -> tuple[Columns, Values]:
        columns, values = read(message)
        for kind, get, span in signs:
            try:
                is_lost = (
                    not any(values[span]) if kind == "zeros" else _says_lost(kind, get(message))
                )
            except NotListed:
                continue
            if is_lost:
                values = list(values)
                values[span] = [math.nan] * (span.stop - span.start)
        return columns, values

    return read_marked


def _says_lost(kind: str, sign: Any) -> bool:
    return sign[0] == -1 if kind == "covariance" else not (sign.x or sign.y or sign.z or sign.w)


def _field_reader(parts: Sequence[Part]) -> Reader:
    getters: list[_Getter] = []
    for plain, run in itertools.groupby(parts, lambda p: p.kind == "number" and "[" not in p.path):
        members = list(run)
        if plain and len(members) > 1:
            getters.append(attrgetter(*(part.path for part in members)))
        else:
            getters += [_part_getter(part) for part in members]

    if len(getters) == 1:
        (only,) = getters
        return lambda message: (None, only(message))

    def read(message: Any) -> tuple[Columns, Values]:
        values: list[float] = []
        for get in getters:
            values += get(message)
        return None, values

    return read


def path_getter(path: str) -> _Getter:
    if path and "[" not in path:
        return attrgetter(path)
    steps = [*map(_step_getter, parse_path(path))]

    def get(value: Any) -> Any:
        try:
            for step in steps:
                value = step(value)
        except IndexError:
            raise UnusableMessage(f"the array is too short for {path}") from None
        return value

    return get


def _step_getter(step: Step) -> _Getter:
    if isinstance(step, Pick):
        return partial(pick_from, step)
    return attrgetter(step) if isinstance(step, str) else itemgetter(step)


def pick_from(pick: Pick, elements: Sequence[Any]) -> Any:
    get, wanted = attrgetter(pick.field), folded(pick.value)
    for element in elements:
        if folded(str(get(element))).replace(" ", "") == wanted:
            return element
    raise NotListed(f"no element has the {pick.field} {pick.value}")


def _part_getter(part: Part) -> _Getter:
    get = path_getter(part.path)

    def sized(message: Any) -> Any:
        array = get(message)
        if len(array) != part.size:
            raise UnusableMessage(f"the length of {part.path} is not {part.size}, as in training")
        if part.kind == "length":
            return ()
        return array if type(array) is list else array.tolist()

    def orientation(message: Any) -> Values:
        q = get(message)
        return rotation_features(q.x, q.y, q.z, q.w)

    getters: dict[str, _Getter] = {
        "number": lambda message: (get(message),),
        "angle": lambda message: _on_circle(get(message)),
        "scan": lambda message: _sectors(message, part.size),
        "orientation": orientation,
        "array": sized,
        "length": sized,
    }

    def unless_absent(message: Any) -> Values:
        try:
            return getters[part.kind](message)
        except NotListed:
            return (math.nan,) * part.width

    return unless_absent if "=" in part.path else getters[part.kind]


def _on_circle(angle: float) -> Values:
    return (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)


def _as_angles(read: Reader) -> Reader:
    def read_angles(message: Any) -> tuple[Columns, Values]:
        columns, angles = read(message)
        if columns is not None:
            columns = tuple(2 * column + half for column in columns for half in (0, 1))
        return columns, [value for angle in angles for value in _on_circle(angle)]

    return read_angles


def _sectors(scan: Any, count: int) -> Values:
    """The nearest return in each sector. −inf is too close, and +inf open space (REP 117)."""
    ranges = np.asarray(scan.ranges)
    if len(ranges) < count:
        raise UnusableMessage(f"the scan has fewer beams than its {count} sectors")
    farthest = scan.range_max if scan.range_max > 0 else math.inf
    nearest_measured = max(scan.range_min, 1e-6)
    returns = np.where(ranges >= nearest_measured, ranges, np.nan)
    returns[ranges == -math.inf] = nearest_measured
    nearest = np.fmin.reduceat(returns, np.arange(count) * len(ranges) // count).tolist()
    return [farthest if distance > farthest else distance for distance in nearest]


class _JointReader:
    """Finds joints by name, in a JointState that may hold any of them in any order."""

    def __init__(self, layout: InputLayout) -> None:
        self._joints = layout.joints
        self._fields = [part.path for part in layout.parts]
        self._plans: dict[tuple[Any, ...], tuple[Columns, _Getter]] = {}

    def read(self, message: Any) -> tuple[Columns, Values]:
        names = message.name
        numbers: list[float] = []
        filled = 0
        for field in self._fields:
            array = getattr(message, field)
            filled *= 2
            if size := len(array):
                if size != len(names):
                    raise UnusableMessage(f"the length of {field} is not that of name")
                numbers += array if type(array) is list else array.tolist()
                filled += 1
        key = (filled, *names)
        columns, pick = self._plans.get(key) or self._plan(key, message)
        return columns, pick(numbers)

    def _plan(self, key: tuple[Any, ...], message: Any) -> tuple[Columns, _Getter]:
        place = {name: index for index, name in enumerate(message.name)}
        columns, picks, offset = [], [], 0
        for row, field in enumerate(self._fields):
            if size := len(getattr(message, field)):
                for column, joint in enumerate(self._joints, row * len(self._joints)):
                    if joint in place:
                        columns.append(column)
                        picks.append(offset + place[joint])
                offset += size
        if len(self._plans) == _MOST_JOINT_ORDERS:
            self._plans.clear()
        whole = len(columns) == len(self._fields) * len(self._joints)
        # An itemgetter gives a tuple only if it has several indices.
        pick = itemgetter(*picks) if len(picks) > 1 else lambda row: [row[i] for i in picks]
        self._plans[key] = None if whole else tuple(columns), pick
        return self._plans[key]
