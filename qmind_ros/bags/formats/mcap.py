"""Reading an MCAP file (https://mcap.dev/spec).

This reader is our own because rosbags refuses a whole file that was cut off, or that has one
channel which is not ROS. It recovers all that is whole, and opens only the chunks that are wanted.
"""

import io
import struct
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from qmind_ros.bags.formats.compression import DAMAGE, MOST_UNPACKED_BYTES, unpack
from qmind_ros.bags.formats.storage import Channel, StoredMessage
from qmind_ros.errors import QmindError

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _STATISTICS = 2, 3, 4, 5, 6, 8, 11
_LOOSE_SPAN_BYTES = 2**20
_RECORD = struct.Struct("<BQ")  # kind, length
_MESSAGE_HEAD = struct.Struct("<BQH4xQ8x")  # the same, then channel and receive time
_TAIL = struct.Struct("<BQQ12x8s")  # the footer, with the summary's offset; then the magic
_time = itemgetter(0)


@dataclass
class _Span:
    """A stretch of the file: one chunk, or messages that lie outside any."""

    offset: int
    size: int
    start_ns: int = 2**64
    end_ns: int = 0
    channels: set[int] = field(default_factory=set)  # empty if not known


class _Fields(io.BytesIO):
    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.read(struct.calcsize(f"<{layout}")))

    def sized(self) -> bytes:
        return self.read(self.numbers("I")[0])

    def text(self) -> str:
        return self.sized().decode(errors="replace")

    def by_channel(self) -> dict[int, int]:
        return dict(struct.iter_unpack("<HQ", self.sized()))


class McapFile:
    def __init__(self, path: Path, name: str, warnings: list[str]) -> None:
        self._file = path.open("rb")
        self._size = path.stat().st_size
        self._name, self._warnings = name, warnings
        self._schemas: dict[int, tuple[str, str]] = {}
        self._channels: dict[int, tuple[int, str, str]] = {}
        self._counts: Counter[int] = Counter()
        self._spans: list[_Span] = []
        self.start_ns, self.end_ns = 2**64, 0
        if not self._read_summary():
            self._scan()
        self.channels = {}
        for number, (schema, topic, encoding) in self._channels.items():
            kind, definition = self._schemas.get(schema, ("", ""))
            self.channels[number] = Channel(topic, kind, encoding, definition, self._counts[number])

    def close(self) -> None:
        self._file.close()

    def records(self, channels: Collection[int], since_ns: int) -> Iterator[StoredMessage]:
        wanted = set(channels)
        later = (span for span in self._spans if span.end_ns >= since_ns)
        spans = [span for span in later if not span.channels or span.channels & wanted]
        waiting: list[StoredMessage] = []
        # Chunks may overlap in time, so a message waits until no later chunk can precede it.
        for span in sorted(spans, key=lambda span: span.start_ns):
            ready = bisect_left(waiting, span.start_ns, key=_time)
            yield from waiting[:ready]
            waiting = waiting[ready:] + _messages(self._load(span), wanted)
            waiting.sort(key=_time)
            del waiting[: bisect_left(waiting, since_ns, key=_time)]
        yield from waiting

    def _read(self, offset: int, size: int) -> bytes:
        size = max(0, min(size, self._size - offset))
        if size > MOST_UNPACKED_BYTES:
            raise QmindError(
                f"{self._name} has a record of more than {MOST_UNPACKED_BYTES:,} bytes. "
                "Write it with smaller chunks."
            )
        self._file.seek(min(offset, self._size))
        return self._file.read(size)

    def _load(self, span: _Span) -> bytes:
        """The span's records, out of their chunk. A chunk that was cut off gives its beginning."""
        data = self._read(span.offset, span.size)
        if not data or data[0] != _CHUNK:
            return data
        try:
            head = _Fields(data)
            _, length, size, checksum = head.numbers("BQ16xQI")
            compression = head.text()
            records = unpack(head.read(head.numbers("Q")[0]), compression)
            whole = len(data) >= _RECORD.size + length
            if whole and (len(records) != size or (checksum and zlib.crc32(records) != checksum)):
                raise ValueError("wrong size or checksum")
        except (*DAMAGE, struct.error) as error:
            self._warn(f"has a damaged chunk at byte {span.offset:,} ({error}), which is left out.")
            return b""
        return records

    def _warn(self, problem: str) -> None:
        if (warning := f"{self._name} {problem}") not in self._warnings:
            self._warnings.append(warning)

    def _read_summary(self) -> bool:
        """Take the index from the file's end, if it is there and tells all."""
        try:
            _, _, offset, magic = _TAIL.unpack(self._read(max(0, self._size - 37), 37))
            if magic != MAGIC or not offset:
                return False
            for kind, body in _other_records(self._read(offset, self._size)):
                self._note(kind, body)
        except struct.error:
            return False
        known = all(not s or s in self._schemas for s, _, _ in self._channels.values())
        return bool(
            known and self._spans and self._counts and self._counts.keys() <= self._channels.keys()
        )

    def _note(self, kind: int, body: bytes) -> None:
        fields = _Fields(body)
        if kind == _SCHEMA:
            (number,), name, encoding = fields.numbers("H"), fields.text(), fields.text()
            is_ros = encoding in ("ros2msg", "ros2idl", "ros1msg")
            self._schemas[number] = name, fields.text() if is_ros else ""
        elif kind == _CHANNEL:
            number, schema = fields.numbers("HH")
            self._channels[number] = schema, fields.text(), fields.text()
        elif kind == _CHUNK_INDEX:
            start_ns, end_ns, offset, size = fields.numbers("QQQQ")
            self._spans.append(_Span(offset, size, start_ns, end_ns, set(fields.by_channel())))
        elif kind == _STATISTICS:
            self.start_ns, self.end_ns = fields.numbers("26xQQ")
            self._counts = Counter(fields.by_channel())

    def _scan(self) -> None:
        """Build the index by reading the whole file."""
        self._spans, self._counts, self.start_ns, self.end_ns = [], Counter(), 2**64, 0
        offset = loose_from = len(MAGIC)
        kind = 0
        while kind != _FOOTER and len(head := self._read(offset, _RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if not kind:
                break
            if kind == _CHUNK or offset - loose_from > _LOOSE_SPAN_BYTES:
                self._index(_Span(loose_from, offset - loose_from))
                loose_from = offset
            offset += _RECORD.size + length
            if kind == _CHUNK:
                self._index(_Span(loose_from, offset - loose_from))
                loose_from = offset
        self._index(_Span(loose_from, offset - loose_from))
        if kind != _FOOTER:
            seconds = max(0, self.end_ns - self.start_ns) / 1e9
            self._warn(
                f"was cut off. Its {self._counts.total():,} whole messages, over {seconds:.1f} s, "
                "are read; whatever was recorded after them is lost."
            )

    def _index(self, span: _Span) -> None:
        data = self._load(span)
        for kind, body in _other_records(data):
            if kind in (_SCHEMA, _CHANNEL):
                self._note(kind, body)
        if messages := _messages(data, self._channels):
            times, channels, _ = zip(*messages, strict=True)
            span.start_ns, span.end_ns, span.channels = min(times), max(times), set(channels)
            self.start_ns, self.end_ns = min(self.start_ns, *times), max(self.end_ns, *times)
            self._counts.update(channels)
            self._spans.append(span)


def _messages(data: bytes, channels: Collection[int]) -> list[StoredMessage]:
    found: list[StoredMessage] = []
    head, head_size, at, size = _MESSAGE_HEAD.unpack_from, _MESSAGE_HEAD.size, 0, len(data)
    while at + head_size <= size:
        kind, length, channel, received_ns = head(data, at)
        end = at + 9 + length
        if kind == _MESSAGE and channel in channels and end <= size:
            found.append((received_ns, channel, data[at + head_size : end]))
        at = end
    return found


def _other_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + _RECORD.size <= len(data):
        kind, length = _RECORD.unpack_from(data, at)
        at += _RECORD.size + length
        if kind != _MESSAGE and at <= len(data):
            yield kind, data[at - length : at]
