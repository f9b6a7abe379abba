"""Reading a ROS 1 bag."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader, ReaderError

from qmind_ros.bags.formats.storage import Channel, StoredMessage
from qmind_ros.errors import QmindError

MAGIC = b"#ROSBAG V"


class Ros1File:
    def __init__(self, path: Path, name: str, warnings: list[str]) -> None:
        self._name, self._warnings = name, warnings
        self._reader = Reader(path)
        try:
            self._reader.open()
        except ReaderError as error:
            raise QmindError(
                f"Cannot read the ROS 1 bag {name}: {error} "
                "If it was cut off, run `rosbag reindex` on a copy."
            ) from None
        self.start_ns, self.end_ns = self._reader.start_time, self._reader.end_time
        self.channels = {
            each.id: Channel(each.topic, each.msgtype, "ros1", each.msgdef.data, each.msgcount)
            for each in self._reader.connections
        }

    def close(self) -> None:
        self._reader.close()

    def records(self, channels: Collection[int], since_ns: int) -> Iterator[StoredMessage]:
        connections = [each for each in self._reader.connections if each.id in channels]
        try:
            for connection, received_ns, data in self._reader.messages(connections, since_ns):
                yield received_ns, connection.id, data
        except (ReaderError, OSError, RuntimeError, ValueError) as error:
            self._warnings.append(f"{self._name} is damaged ({error}). The rest of it is lost.")
