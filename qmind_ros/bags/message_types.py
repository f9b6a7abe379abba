"""Finding the definition of a recorded type: in the bag, from the user, or among the standard."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from qmind_ros.bags.formats.compression import unpack_message
from qmind_ros.bags.formats.storage import Channel
from qmind_ros.errors import QmindError
from qmind_ros.files import read_text
from qmind_ros.messages.definitions import own_definitions

MOST_DEFINITION_BYTES = 2**20
MOST_TYPE_NESTING = 32
_MOST_SPARE_BYTES = 32
_ADDED_BYTES = 128  # more than the empty fields that our messages have gained since their release
_IDL_HEADING = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_DIRECTIVE = re.compile(r"^\s*#.*", re.MULTILINE)  # what is included follows in the same text

_Types = dict[str, Any]  # rosbags' parsed definitions, by name


def full_name(message_type: str) -> str:
    """`pkg/msg/Name`, also for the `pkg/Name` of older recorders."""
    return message_type.replace("/", "/msg/") if message_type.count("/") == 1 else message_type


def field_type(kind: Any) -> str:
    """The name of a field's type as rosbags describes it, or that of its elements' type."""
    node, detail = kind
    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        return field_type(detail[0])
    return detail if node == Nodetype.NAME else detail[0]


def typestore_for(
    channel: Channel, definitions: tuple[Path, ...], as_ros2: bool = False
) -> Typestore:
    """A store that can read the channel. Each type has its own, so a bad one spoils no other.

    With `as_ros2`, a ROS 1 type gets the header of ROS 2, which has no `seq`.
    """
    if channel.encoding not in ("cdr", "ros1"):
        raise QmindError(f"its messages are {channel.encoding}, not ROS. Use another topic.")
    given = tuple(_given_texts(definitions).items())
    is_ros1 = channel.encoding == "ros1"
    return _typestore(full_name(channel.type), channel.definition, given, as_ros2, is_ros1)


def deserialiser(
    store: Typestore, name: str, may_lack_fields: bool = False
) -> Callable[[bytes], Any]:
    """rosbags' decoder for one type, which also takes messages that were compressed one by one.

    `store.deserialize_cdr` would refuse the spare bytes that rclpy leaves for each empty array.
    Fields that a message of ours was recorded without are read from zeros, and so are empty.
    """
    definition, padding = store.get_msgdef(name), bytes(_ADDED_BYTES * may_lack_fields)
    by_encoding = {b"\0\0": definition.deserialize_cdr_be, b"\0\1": definition.deserialize_cdr_le}

    def deserialise(data: bytes) -> Any:
        data = unpack_message(data)
        if (decode := by_encoding.get(data[:2])) is None:
            raise SerdeError("the message is not CDR")
        message, end = decode(data[4:] + padding, 0, definition.cls, store)
        if not -len(padding) <= len(data) - 4 - end <= _MOST_SPARE_BYTES:
            raise SerdeError("the message is not as long as its definition says")
        return message

    return deserialise


@lru_cache(maxsize=256)
def _typestore(
    name: str, recorded: str, given: tuple[tuple[str, str], ...], as_ros2: bool, is_ros1: bool
) -> Typestore:
    try:
        in_bag = _parse(name, recorded) if recorded else {}
    except QmindError:
        in_bag = {}
    if as_ros2:
        in_bag.pop("std_msgs/msg/Header", None)
    needed: _Types = {}
    _collect(name, in_bag, dict(given), needed, 0)
    store = get_typestore(Stores.EMPTY)
    if not is_ros1:
        needed = {
            n: (c, [(f, _unsigned(k)) for f, k in fields]) for n, (c, fields) in needed.items()
        }
    store.register(needed)
    return store


def _unsigned(kind: Any) -> Any:
    """rosbags reads a `byte` as ROS 1 has it, with a sign."""
    node, detail = kind
    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        return node, (_unsigned(detail[0]), detail[1])
    return (node, ("uint8", 0)) if detail == ("byte", 0) else kind


def _collect(name: str, in_bag: _Types, given: dict[str, str], needed: _Types, depth: int) -> None:
    """Add `name` and the types inside it to `needed`."""
    if depth > MOST_TYPE_NESTING:
        raise QmindError(f"{name} contains itself, or is nested over {MOST_TYPE_NESTING} deep.")
    if name in needed:
        return
    definition = in_bag.get(name) or _look_up(name, given)
    for _, kind in definition[1]:
        if "/" in (inner := field_type(kind)):
            _collect(inner, in_bag, given, needed, depth + 1)
    needed[name] = definition


def _look_up(name: str, given: dict[str, str]) -> Any:
    short = name.rpartition("/")[2]
    text = given.get(name) or own_definitions().get(name)
    if text is None and name in _standard():
        return _standard()[name]
    if (text := text or given.get(short)) is None:
        raise QmindError(
            f"the bag does not define {name}. Give its file with `--msg path/to/{short}.msg`, "
            "or its package's folder."
        )
    return _parse(name, text)[name]


@cache
def _standard() -> _Types:
    # Only Humble and older record no definitions, so their version of a type comes first.
    return get_typestore(Stores.LATEST).fielddefs | get_typestore(Stores.ROS2_HUMBLE).fielddefs


def _parse(name: str, text: str) -> _Types:
    if len(text) > MOST_DEFINITION_BYTES:
        raise QmindError(f"the definition of {name} is over {MOST_DEFINITION_BYTES:,} bytes.")
    try:
        if not _IDL_HEADING.search(text):
            return dict(get_types_from_msg(text.replace("\r\n", "\n"), name))
        files = _IDL_HEADING.split(_DIRECTIVE.sub("", text))
        parts = [get_types_from_idl(file) for file in files if file.strip()]
        return {each: fields for part in parts for each, fields in part.items()}
    except TypesysError as error:
        problem = str(error).partition("\n")[0]
        raise QmindError(f"the definition of {name} is not valid: {problem} Correct it.") from None


@lru_cache(maxsize=8)
def _given_texts(paths: tuple[Path, ...]) -> dict[str, str]:
    """Each file's text under its full name, and under its bare name for a file out of place."""
    texts = {}
    for path in paths:
        files = sorted(path.rglob("*.msg")) if path.is_dir() else [path]
        if not files:
            raise QmindError(f"there are no .msg files under {path}. Check the path.")
        for file in files:
            text = read_text(file, "message definition", MOST_DEFINITION_BYTES)
            texts[file.stem] = texts[f"{file.resolve().parent.parent.name}/msg/{file.stem}"] = text
    return texts
