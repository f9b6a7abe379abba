"""What the readers of MCAP, sqlite3 and ROS 1 files have in common."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

StoredMessage = tuple[int, int, bytes]  # receive time, channel number, serialised message


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    encoding: str  # "cdr" or "ros1"; any other cannot be read
    definition: str  # .msg or IDL text, or empty if the file has none
    count: int


class Storage(Protocol):
    """One file of a bag. It adds what it could not read to the bag's warnings."""

    channels: dict[int, Channel]
    start_ns: int
    end_ns: int

    def records(self, channels: Collection[int], since_ns: int) -> Iterator[StoredMessage]:
        """The messages of some channels from a time on, in the order in which they came."""

    def close(self) -> None: ...
