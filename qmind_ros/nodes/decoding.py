"""Reading live messages with the decoder that reads bags.

A node then sees just the objects that training saw, and survives bytes that are no message.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.base import normalize_fieldname
from rosbags.typesys.store import Typestore
from rosidl_parser import definition as idl

from qmind_ros.bags.message_types import deserialiser
from qmind_ros.errors import QmindError
from qmind_ros.nodes.runtime import message_class

_BASE_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "uint8"}
_EMPTY = [("structure_needs_at_least_one_member", (Nodetype.BASE, ("uint8", 0)))]


@cache
def decoder(type_name: str) -> Callable[[bytes], Any]:
    """From the bytes of a raw subscription to a message, or to None if they are not one."""
    deserialise = deserialiser(installed_types(type_name), type_name)

    def decode(content: bytes) -> Any:
        try:
            return deserialise(content)
        except (struct.error, ValueError, SerdeError):
            return None

    return decode


def installed_types(type_name: str) -> Typestore:
    """An installed type, and those inside it, as rosbags has them."""
    definitions: dict[str, Any] = {}
    _define(type_name, definitions)
    store = get_typestore(Stores.EMPTY)
    store.register(definitions)
    return store


def _define(type_name: str, definitions: dict[str, Any]) -> None:
    kind: Any = message_class(type_name)
    slots = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
    fields = [(normalize_fieldname(name), _field(slot, definitions)) for name, slot in slots]
    definitions[type_name] = [], fields or _EMPTY


def _field(slot: Any, definitions: dict[str, Any]) -> tuple[Nodetype, Any]:
    if isinstance(slot, idl.Array):
        return Nodetype.ARRAY, (_field(slot.value_type, definitions), slot.size)
    if isinstance(slot, idl.AbstractSequence):
        return Nodetype.SEQUENCE, (_field(slot.value_type, definitions), 0)
    if isinstance(slot, idl.NamespacedType):
        _define(name := "/".join(slot.namespaced_name()), definitions)
        return Nodetype.NAME, name
    if isinstance(slot, idl.AbstractString):
        return Nodetype.BASE, ("string", 0)
    if isinstance(slot, idl.BasicType):
        return Nodetype.BASE, (_BASE_NAMES.get(slot.typename, slot.typename), 0)
    raise QmindError("A message with a wstring field cannot be an input. Relay its numbers.")
