"""One message that holds several people, or one person's id, as a plain message for each."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from qmind_ros.sensing.names import PERSON, PERSON_PICK, person_in
from qmind_ros.sensing.readers import UnusableMessage
from qmind_ros.sensing.spec import InputSpec

# From a message and its topic's person, to each person, their message, and what has its header.
Splitter = Callable[[Any, str], Iterable[tuple[str, Any, Any]]]
_DELETE = 2  # of visualization_msgs/Marker; greater actions delete too


def as_split(spec: InputSpec, takes_one: bool = False) -> InputSpec:
    """The input as it reads one person's message, whose list has only their elements."""
    own = "[0]" if spec.cue or takes_one else ""
    return replace(spec, fields=tuple(PERSON_PICK.sub(own, path) for path in spec.fields))


def make_splitter(spec: InputSpec, joints: Sequence[str] | None = None) -> Splitter:
    """`joints` are those of the trained layout; before there is one, ids are taken out of them."""
    if pick := next(filter(None, map(PERSON_PICK.search, spec.fields)), None):
        return _list_splitter(
            pick.string[: pick.start()].split("."), pick["field"], pick["divisor"]
        )
    if PERSON not in spec.topic and any(PERSON in name for name in spec.joints):
        return lambda message, _: _split_joints(message, spec.joints)
    if PERSON in spec.topic and (joints is None or any(PERSON in name for name in joints)):
        return lambda message, person: [(person, _without_id(message, person, spec), message)]
    return lambda message, person: [(person, message, message)]


def _list_splitter(path: list[str], field: str, divisor: str | None) -> Splitter:
    def split(message: Any, _: str) -> Iterable[tuple[str, Any, Any]]:
        people = defaultdict(list)
        try:
            for element in _follow(message, path):
                if not _is_deletion(element):
                    id_ = _follow(element, field.split("."))
                    people[str(id_ // int(divisor) if divisor else id_)].append(element)
        except (AttributeError, TypeError):
            raise UnusableMessage(f"it has no list {'.'.join(path)} with a field {field}") from None
        people.pop("", None)
        for person, own in people.items():
            own.sort(key=lambda element: getattr(element, field if divisor else "id", 0))
            yield (
                person,
                _with(message, path, own),
                message if hasattr(message, "header") else own[0],
            )

    return lambda message, person: [*split(message, person)]


def _is_deletion(element: Any) -> bool:
    return element.__msgtype__ == "visualization_msgs/msg/Marker" and element.action >= _DELETE


def _follow(value: Any, names: list[str]) -> Any:
    for name in names:
        value = getattr(value, name)
    return value


def _with(message: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    changed = copy.copy(message)
    setattr(changed, name, _with(getattr(message, name), rest, value) if rest else value)
    return changed


def _split_joints(message: Any, patterns: Sequence[str]) -> Iterable[tuple[str, Any, Any]]:
    found = (person_in(name, pattern) for pattern in patterns for name in message.name)
    for person in filter(None, dict.fromkeys(found)):
        general = {pattern.replace(PERSON, person): pattern for pattern in patterns}
        names = [general.get(name, name) for name in message.name]
        yield person, _with(message, ["name"], names), message


def _without_id(message: Any, person: str, spec: InputSpec) -> Any:
    """ROS4HRI ends every joint's name with the body's id. One such name alone may be chance."""
    if message.__msgtype__ != "sensor_msgs/msg/JointState":
        return message
    word = re.compile(rf"(?<![A-Za-z0-9]){re.escape(person)}(?![A-Za-z0-9])")
    names = [word.sub(PERSON, name, count=1) for name in message.name]
    is_meant = any(PERSON in name for name in spec.joints or names)
    is_meant &= bool(spec.joints) or all(PERSON in name for name in names)
    return _with(message, ["name"], names) if is_meant else message
