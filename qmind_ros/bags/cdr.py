"""A quicker way to the objects that rosbags makes of little-endian CDR.

rosbags unpacks field by field, which is most of the time that a bag of small messages takes.
Here each run of fixed fields, across sub-messages, is one `struct` call. The generated code
holds only numbers and names of our own: no text from a definition gets into it.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from qmind_ros.bags.compression import unpack_message

LITTLE_ENDIAN = b"\0\1"
_HEAD = 4  # bytes before the first field, which alignment does not count
_MOST_VALUES = 2000
_MOST_PADDING = 32  # rclpy's serialize_message leaves up to four spare bytes for each empty array
_CODES = {
    **{"bool": "?", "byte": "b", "char": "B", "float32": "f", "float64": "d"},
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
}
_LENGTH = struct.Struct("<I").unpack_from

Unpacker = Callable[[bytes, int], tuple[Any, int]]  # from an offset, to a message and its end


class _Unsupported(Exception):
    pass


@lru_cache(maxsize=256)
def unpacker(store: Typestore, name: str) -> Unpacker | None:
    """None for a type that is better left to rosbags."""
    try:
        return _Compiler(store).compile(name)
    except _Unsupported:
        return None


class _Strings:
    """Unpacks arrays of strings. Joint names repeat in every message, so it keeps the last."""

    def __init__(self) -> None:
        self._raw, self._texts = b"", list[str]()

    def unpack(self, data: bytes, at: int, count: int) -> tuple[list[str], int]:
        if count != len(self._texts) or not data.startswith(self._raw, at):
            texts, end = [], at
            for _ in range(count):
                start = (end + 3 & -4) + 4
                end = start + _LENGTH(data, start - 4)[0]
                texts.append(data[start : end - 1].decode())
            if end > len(data):
                raise ValueError("the message ends within a string")
            self._raw, self._texts = data[at:end], texts
        return self._texts.copy(), at + len(self._raw)


class _Compiler:
    def __init__(self, store: Typestore) -> None:
        self._store = store
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {"frombuffer": np.frombuffer}
        self._values = 0
        self._run: list[str] = []  # the variables of the fixed fields that are yet to be unpacked
        self._layout = ""
        self._alignment = 0

    def compile(self, name: str) -> Unpacker:
        message = self._message(name)
        self._end_run()
        body = "\n    ".join([*self._lines, f"return {message}, at"])
        exec(f"def unpack(data, at):\n    {body}", self._constants)
        return self._constants["unpack"]

    def _constant(self, value: Any) -> str:
        self._constants[name := f"c{len(self._constants)}"] = value
        return name

    def _variable(self) -> str:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise _Unsupported
        return f"v{self._values}"

    def _message(self, name: str) -> str:
        fields = [self._field(*kind) for _, kind in self._store.fielddefs[name][1]]
        return f"{self._constant(self._store.types[name])}({', '.join(fields)})"

    def _field(self, kind: Nodetype, detail: Any) -> str:
        if kind == Nodetype.NAME:
            return self._message(detail)
        if kind == Nodetype.BASE and detail[0] != "string":
            return self._fixed(_code(detail[0]))
        count = str(int(detail[1])) if kind == Nodetype.ARRAY else self._fixed("I")
        self._end_run()
        value = self._variable()
        if kind == Nodetype.BASE:
            self._lines += [f"{value} = data[at : at + {count} - 1].decode()", f"at += {count}"]
        else:
            self._array(value, count, *detail[0])
        return value

    def _array(self, value: str, count: str, kind: Nodetype, element: Any) -> None:
        if kind == Nodetype.NAME:
            if (inner := unpacker(self._store, element)) is None:
                raise _Unsupported
            self._lines += [
                f"{value} = []",
                f"for _ in range({count}):",
                f"    element, at = {self._constant(inner)}(data, at)",
                f"    {value}.append(element)",
            ]
        elif element[0] == "string":
            strings = self._constant(_Strings().unpack)
            self._lines.append(f"{value}, at = {strings}(data, at, {count})")
        else:
            dtype = np.dtype("<" + _code(element[0]).replace("q", "i8").replace("Q", "u8"))
            self._lines += [
                f"{value} = {self._constant(np.frombuffer(b'', dtype))}",
                f"if {count}:",
                f"    {_align(dtype.itemsize)}",
                f"    {value} = frombuffer(data, {self._constant(dtype)}, {count}, at)",
                f"    at += {count} * {dtype.itemsize}",
            ]

    def _fixed(self, code: str) -> str:
        size = struct.calcsize(f"<{code}")
        # Padding is known in advance only for fields no wider than the run's first.
        if size > self._alignment:
            self._end_run()
            self._alignment = size
        self._layout += "x" * (-struct.calcsize(f"<{self._layout}") % size) + code
        self._run.append(self._variable())
        return self._run[-1]

    def _end_run(self) -> None:
        if self._run:
            run = struct.Struct(f"<{self._layout}")
            self._lines += [
                _align(self._alignment),
                f"{', '.join(self._run)}, = {self._constant(run.unpack_from)}(data, at)",
                f"at += {run.size}",
            ]
        self._run, self._layout, self._alignment = [], "", 0


def _code(base_type: str) -> str:
    if base_type not in _CODES:
        raise _Unsupported
    return _CODES[base_type]


def _align(size: int) -> str:
    return f"at += ({_HEAD} - at) % {size}"


def deserialiser(store: Typestore, name: str) -> Callable[[bytes], Any]:
    """`store.deserialize_cdr` for one type, and for messages that were compressed one by one."""
    unpack = unpacker(store, name)

    def deserialise(data: bytes) -> Any:
        if unpack is None or not data.startswith(LITTLE_ENDIAN):
            return store.deserialize_cdr(unpack_message(data), name)
        message, end = unpack(data, _HEAD)
        if not 0 <= len(data) - end <= _MOST_PADDING:
            raise ValueError("the message is not as long as its definition says")
        return message

    return deserialise
