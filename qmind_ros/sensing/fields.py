"""Working out, from recorded messages, which numbers an input's `fields` stand for."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.layout import (
    ANY_TYPE,
    MOST_FEATURES,
    ORIENTATION_FEATURES,
    TF_TYPE,
    InputLayout,
    Part,
)
from qmind_ros.sensing.names import Pick, Step, parse_path
from qmind_ros.sensing.readers import NotListed, path_getter, pick_from
from qmind_ros.sensing.spec import InputSpec
from qmind_ros.spelling import as_known

JOINT_STATE = "sensor_msgs/msg/JointState"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
QUATERNION = "geometry_msgs/msg/Quaternion"
JOINT_FIELDS = ("position", "velocity", "effort")
USUAL_SECTORS = 8

_MEASURED = {"distance": ("distance", "rate"), "looks_at": ("angle",)}
_MESSAGES_COMPARED = 25
_PLACES = ("position.x", "point.x", "translation.x")
# A whole message leaves these out: they describe a measurement, and are not one.
_BOOKKEEPING_TYPES = ("Header", "Time", "Duration", "MultiArrayLayout")
_BOOKKEEPING_NAMES = ("covariance", "structure_needs_at_least_one_member")
ID_NAME = re.compile(r"(\w+_)?(id|ID|uid|uuid)")  # tells who or what, and is no measurement

_Found = tuple[Part, tuple[str, ...]]  # with the names of its features


def resolve_topic(spec: InputSpec, message_type: str, messages: Sequence[Any]) -> InputLayout:
    """The layout that fits most of `messages`, which are rosbags objects."""
    joints = _joints(spec, message_type, messages)
    if spec.sectors and message_type != LASER_SCAN:
        raise QmindError(f"`sectors` is for a LaserScan, and this is a {message_type}. Remove it.")
    if joints:
        found = [_joint_part(field, joints, messages) for field in spec.fields or ("position",)]
    else:
        found = _commonest_parts(spec, message_type, messages)
    features = [name for _, names in found for name in names]
    if spec.angles:
        features = [f"{name}.{part}" for name in features for part in ("cos", "sin")]
    parts = tuple(part for part, _ in found)
    _refuse_changing_places(parts, messages)
    if spec.skeleton and (len(features) % 3 or 3 * max(spec.skeleton) >= len(features)):
        raise QmindError(
            f"a skeleton needs x, y and z of each point, up to point {max(spec.skeleton)}, and "
            f"there are {len(features)} numbers. Choose the positions with `fields`."
        )
    return InputLayout(
        spec.name,
        message_type,
        parts,
        tuple(features),
        joints=joints,
        angles=spec.angles,
        position=None if spec.skeleton else _position(features),
    )


def resolve_tf(spec: InputSpec) -> InputLayout:
    found: list[_Found] = []
    if "position" in spec.fields:
        found += [_number(f"position.{axis}") for axis in "xyz"]
    if "orientation" in spec.fields:
        found.append(_orientation("orientation"))
    found += map(_number, _MEASURED.get(spec.fields[0], ()))
    features = tuple(name for _, names in found for name in names)
    parts = tuple(part for part, _ in found)
    # Topics in one frame need no TF, whose type may then not be installed.
    kind = ANY_TYPE if spec.feeds else TF_TYPE
    return InputLayout(spec.name, kind, parts, features, position=_position(features))


def field_names(message: Any) -> list[str]:
    """A rosbags message's fields, without its constants."""
    return [f.name for f in dataclasses.fields(message) if f.default is dataclasses.MISSING]


def _refuse_changing_places(parts: Sequence[Part], messages: Sequence[Any]) -> None:
    """An index into a list of tracked people is one person now, and another a moment later."""
    for path in dict.fromkeys(m[1] for p in parts if (m := re.match(r"([\w.]+)\[-?\d", p.path))):
        lists = [
            each for each in map(path_getter(path), messages) if isinstance(each, list) and each
        ]
        if not (lists and dataclasses.is_dataclass(lists[0][0])):
            continue
        for field in filter(ID_NAME.fullmatch, field_names(lists[0][0])):
            orders = [[str(getattr(element, field)) for element in each] for each in lists]
            if any(a != b and sorted(a) == sorted(b) for a, b in itertools.pairwise(orders)):
                raise QmindError(
                    f"the elements of '{path}' change places, so an index mixes them up. Write "
                    f'"{path}[{field}={{person}}]" for a belief for each, or "{path}[{field}='
                    f'{orders[0][0]}]" for one.'
                )


def _position(features: Sequence[str]) -> int | None:
    for index, name in enumerate(features):
        triple = [name[:-1] + axis for axis in "xyz"]
        if name.endswith(_PLACES) and list(features[index : index + 3]) == triple:
            return index
    return None


def _joints(spec: InputSpec, message_type: str, messages: Sequence[Any]) -> tuple[str, ...]:
    if message_type != JOINT_STATE:
        if spec.joints:
            raise QmindError(
                f"`joints` is for a JointState, and this is a {message_type}. Remove it."
            )
        return ()
    seen = dict.fromkeys(name for message in messages for name in message.name)
    wanted = tuple(as_known(joint, seen) for joint in spec.joints)
    for joint in wanted:
        if joint not in seen:
            raise QmindError(f"there is no joint '{joint}'. {suggest(joint, seen)}")
    # Sorted, so that the model does not depend on the order that a driver happened to use.
    return wanted or tuple(sorted(seen))


def _joint_part(field: str, joints: tuple[str, ...], messages: Sequence[Any]) -> _Found:
    if field.lower() not in JOINT_FIELDS:
        raise QmindError(
            f"'{field}' is not a field of joints. {suggest(field, JOINT_FIELDS)} "
            "Pick joints by name, with `joints: [...]`."
        )
    field = field.lower()
    if not any(len(getattr(message, field)) for message in messages):
        raise QmindError(f"'{field}' is empty in the recorded messages. Remove it from `fields`.")
    return Part("joints", field, len(joints)), tuple(f"{field}.{joint}" for joint in joints)


def _commonest_parts(spec: InputSpec, message_type: str, messages: Sequence[Any]) -> list[_Found]:
    paths = spec.fields or {LASER_SCAN: ("ranges",), JOINT_STATE: ("position",)}.get(
        message_type, ("",)
    )
    votes: Counter[tuple[_Found, ...]] = Counter()
    problem = QmindError("it has no messages.")
    stride = max(1, len(messages) // _MESSAGES_COMPARED)
    # Every message is tried only if the first choice finds nothing, as with rare detections.
    for tried in (messages[::stride], messages):
        for message in tried:
            try:
                votes[_parts(message, paths, spec.sectors)] += 1
            except QmindError as error:
                problem = error
        if votes:
            return list(votes.most_common(1)[0][0])
    raise problem


def _parts(message: Any, paths: Sequence[str], sectors: int | None) -> tuple[_Found, ...]:
    found: dict[_Found, None] = {}
    for path in paths:
        if message.__msgtype__ == LASER_SCAN and path.lower() == "ranges":
            count = sectors or USUAL_SECTORS
            found[Part("scan", "ranges", count), tuple(f"sector_{i}" for i in range(count))] = None
            continue
        width = 0
        for part, names in _walk(message, parse_path(path), ""):
            found[part, names] = None
            width += part.width
            _check_width(width, path)
        if not width:
            raise QmindError(
                f"'{path or message.__msgtype__}' holds no numbers in the recorded messages. "
                "Choose another field or topic."
            )
    return tuple(found)


def _check_width(width: int, path: str) -> None:
    if width > MOST_FEATURES:
        raise QmindError(
            f"'{path or 'the message'}' has more than {MOST_FEATURES} numbers. "
            'Choose some with `fields`, such as ["data[0:10]"].'
        )


def _walk(value: Any, steps: Sequence[Step], path: str) -> Iterator[_Found]:
    """The parts under `value`, which lies at `path`, that the remaining `steps` select."""
    if isinstance(value, np.ndarray | list):
        yield from _walk_array(value, steps, path)
    elif dataclasses.is_dataclass(value):
        yield from _walk_message(value, steps, path)
    elif steps:
        raise QmindError(f"'{path}' is a single value. End the path there.")
    elif not isinstance(value, str):
        yield _number(path)


def _walk_message(message: Any, steps: Sequence[Step], path: str) -> Iterator[_Found]:
    names, prefix = field_names(message), f"{path}." if path else ""
    if steps:
        name = next((name for name in names if name.lower() == str(steps[0]).lower()), None)
        if name is None:
            wanted = steps[0] if isinstance(steps[0], str) else "[...]"
            raise QmindError(
                f"{message.__msgtype__} has no field '{wanted}'. {suggest(wanted, names)}"
            )
        yield from _walk_field(message, name, steps[1:], prefix + name)
    elif message.__msgtype__ == QUATERNION:
        yield _orientation(path)
    else:
        for name in names:
            kind = getattr(getattr(message, name), "__msgtype__", "").rpartition("/")[2]
            is_about = name.endswith(_BOOKKEEPING_NAMES) or ID_NAME.fullmatch(name)
            if kind not in _BOOKKEEPING_TYPES and not is_about:
                yield from _walk_field(message, name, (), prefix + name)


def _walk_field(message: Any, name: str, steps: Sequence[Step], path: str) -> Iterator[_Found]:
    if name == "theta" and message.__msgtype__.endswith("/Pose2D") and not steps:
        yield Part("angle", path), (f"{path}.cos", f"{path}.sin")
    else:
        yield from _walk(getattr(message, name), steps, path)


def _walk_array(array: Any, steps: Sequence[Step], path: str) -> Iterator[_Found]:
    if steps and isinstance(pick := steps[0], Pick):
        try:
            element = pick_from(pick, array)
        except AttributeError:
            raise QmindError(f"the elements of '{path}' have no field '{pick.field}'.") from None
        except NotListed as error:
            seen = [str(attrgetter(pick.field)(each)) for each in array]
            raise QmindError(f"in '{path}', {error}. {suggest(pick.value, seen)}") from None
        yield from _walk(element, steps[1:], f"{path}[{pick.field}={pick.value}]")
        return
    if steps and isinstance(index := steps[0], int):
        if not -len(array) <= index < len(array):
            raise QmindError(
                f"'{path}' has {len(array)} elements, so no [{index}]. Indices count from 0."
            )
        yield from _walk(array[index], steps[1:], f"{path}[{index}]")
        return
    window, selected = slice(None), path
    if steps and isinstance(steps[0], slice):
        window, steps = steps[0], steps[1:]
        bounds = (window.start, window.stop, window.step)
        selected += f"[{':'.join('' if bound is None else str(bound) for bound in bounds)}]"
    indices = range(len(array))[window]
    if isinstance(array, np.ndarray):
        if steps:
            raise QmindError(f"'{path}' is an array of numbers. End the path there.")
        _check_width(len(indices), path)
        if indices:
            yield Part("array", selected, len(indices)), tuple(f"{path}[{i}]" for i in indices)
    elif indices and not isinstance(array[0], str):
        yield Part("length", selected, len(indices)), ()
        for index in indices:
            yield from _walk(array[index], steps, f"{path}[{index}]")


def _number(path: str) -> _Found:
    return Part("number", path), (path,)


def _orientation(path: str) -> _Found:
    names = tuple(f"{path}.{name}".lstrip(".") for name in ORIENTATION_FEATURES)
    return Part("orientation", path), names
