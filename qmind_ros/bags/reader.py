"""Any rosbag as a stream of messages. A bag is only ever read."""

import heapq
import itertools
import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys.store import Typestore

from qmind_ros.bags.formats import mcap, ros1, sqlite
from qmind_ros.bags.formats.compression import DAMAGE, ZSTD_MAGIC, unpack_file, unpack_message
from qmind_ros.bags.formats.storage import Channel, Storage
from qmind_ros.bags.message_types import deserialiser, full_name, typestore_for
from qmind_ros.bags.source import BagLike, as_source, storage_files
from qmind_ros.errors import PlacedError, QmindError, suggest
from qmind_ros.files import read_text
from qmind_ros.sensing.layout import TF_TYPE
from qmind_ros.settings import parse_settings

MOST_METADATA_BYTES = 16 * 2**20
_RENAMED_TYPES = {"tf/msg/tfMessage": TF_TYPE}
_UNREADABLE = (SerdeError, AttributeError, IndexError, TypeError, struct.error, *DAMAGE)

Message = tuple[str, int, Any]  # topic, receive time, message
_Decoder = Callable[[Any], Any]


@dataclass(frozen=True)
class Topic:
    type: str
    count: int


class Bag:
    """A ROS 2 bag's folder or storage file, or a ROS 1 bag. Use it in a `with` block.

    All comes from the storage files, as `metadata.yaml` is often missing or out of date.
    """

    def __init__(self, source: BagLike) -> None:
        self.source = as_source(source)
        self.path = self.source.path
        self.warnings: list[str] = []
        self.topics: dict[str, Topic] = {}
        self.start_ns = self.end_ns = 0
        self._files: list[Storage] = []
        self._stack = ExitStack()

    def __enter__(self) -> "Bag":
        with ExitStack() as self._stack:
            files = [self._open(path) for path in self._storage_paths()]
            self._files = sorted(files, key=lambda file: file.start_ns)
            self._summarise()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def messages(self, topics: Iterable[str], since_ns: int = 0) -> Iterator[Message]:
        """The messages of some topics as rosbags objects, in the order they were received."""
        return self._stream(topics, self._deserialiser, since_ns)

    def serialized(self, topics: Iterable[str]) -> Iterator[Message]:
        """The same as CDR bytes, ready to publish."""
        return self._stream(topics, self._to_cdr)

    def arrivals(self, topics: Iterable[str]) -> Iterator[tuple[str, int]]:
        """Only the topic and receive time, which needs no definition."""
        return (message[:2] for message in self._stream(topics, lambda _: len))

    def typestore(self, topic: str) -> Typestore:
        """The definitions that `topic` is read with."""
        channels = (each for file in self._files for each in file.channels.values())
        kind = self.topics[topic].type
        return self._typestore(next(c for c in channels if (c.topic, _type_of(c)) == (topic, kind)))

    def _storage_paths(self) -> list[Path]:
        if not self.path.exists():
            raise QmindError(f"There is no bag at {self.path}. Check the path.")
        if not self.path.is_dir():
            return [self.path]
        if not (present := storage_files(self.path)):
            raise QmindError(
                f"{self.path} holds no .mcap or .db3 file. Give the folder that "
                "`ros2 bag record` made, or a .mcap, .db3 or .bag file."
            )
        listed = _listed_files(self.path / "metadata.yaml")
        if listed is None:
            self.warnings.append(
                f"{self.path} has no readable metadata.yaml, as when a recorder is killed. "
                "Its storage files are read, but the end of the recording may be lost."
            )
        elif len(named := [path for path in present if path.name in listed]) == len(listed) > 0:
            return named
        elif len(present) < len(listed):
            self.warnings.append(
                f"{self.path} has only {len(present)} of the {len(listed)} storage files that "
                "metadata.yaml lists. The messages of the others are lost."
            )
        return present

    def _open(self, path: Path, packed: Path | None = None) -> Storage:
        name = str(packed or path)
        file: Storage
        try:
            with path.open("rb") as raw:
                magic = raw.read(len(sqlite.MAGIC))
            if magic.startswith(ZSTD_MAGIC) and not packed:
                return self._open(self._unpack(path), path)
            if magic.startswith(mcap.MAGIC):
                file = mcap.McapFile(path, name, self.warnings)
            elif magic == sqlite.MAGIC:
                file = sqlite.SqliteFile(path, name, self.warnings, self._scratch)
            elif magic.startswith(ros1.MAGIC):
                file = ros1.Ros1File(path, name, self.warnings)
            elif not magic and self.path.is_dir():
                # A recorder that is killed just after a split leaves an empty last file.
                file = mcap.McapFile(path, name, self.warnings)
            else:
                raise QmindError(f"{name} is not a rosbag. Give an MCAP, sqlite3 or ROS 1 bag.")
        except OSError as error:
            raise QmindError(f"Cannot read the bag {name}: {error.strerror}.") from None
        except (sqlite3.Error, struct.error) as error:
            raise QmindError(
                f"{name} is damaged or is not a rosbag ({error}). Use another copy of it."
            ) from None
        self._stack.callback(file.close)
        return file

    def _unpack(self, packed: Path) -> Path:
        kept = self.source.scratch
        folder = kept if kept and kept.parent.is_dir() else self._scratch()
        plain, cut_off = folder / packed.stem, folder / f"{packed.stem}.cut_off"
        if not plain.exists():
            folder.mkdir(exist_ok=True)
            if not unpack_file(packed, plain):
                cut_off.touch()
        if cut_off.exists():
            self.warnings.append(f"{packed} is cut off or damaged. Its end is lost.")
        return plain

    def _scratch(self) -> Path:
        return Path(self._stack.enter_context(TemporaryDirectory(prefix="qmind_bag_")))

    def _summarise(self) -> None:
        channels = [channel for file in self._files for channel in file.channels.values()]
        encodings = {channel.encoding for channel in channels}
        if channels and not encodings & {"cdr", "ros1"}:
            raise QmindError(
                f"{self.path} is not a ROS recording: its messages are "
                f"{', '.join(sorted(encodings))}. Give a bag from `ros2 bag record`."
            )
        counts: Counter[tuple[str, str]] = Counter()
        for channel in channels:
            counts[channel.topic, _type_of(channel)] += channel.count
        for (topic, kind), count in counts.most_common():
            if self.topics.setdefault(topic, Topic(kind, count)).type != kind and count:
                self.warnings.append(
                    f"{self.path}: {topic} also has {count:,} messages of type {kind}, "
                    "which are left out."
                )
        self.topics = dict(sorted(self.topics.items()))
        if filled := [file for file in self._files if file.start_ns <= file.end_ns]:
            self.start_ns, self.end_ns = filled[0].start_ns, max(file.end_ns for file in filled)

    def _stream(
        self, topics: Iterable[str], decoder: Callable[[Channel], _Decoder], since_ns: int = 0
    ) -> Iterator[Message]:
        wanted = set(topics)
        for topic in wanted - self.topics.keys():
            raise QmindError(f"{self.path} has no topic {topic}. {suggest(topic, self.topics)}")
        streams = []
        for file in self._files:
            plan = {
                number: (channel.topic, decoder(channel))
                for number, channel in file.channels.items()
                if channel.count
                and channel.topic in wanted
                and _type_of(channel) == self.topics[channel.topic].type
            }
            if plan:
                streams.append(self._decode(file, plan, since_ns))
        if len(streams) == 1:
            return streams[0]
        if all(a.end_ns <= b.start_ns for a, b in itertools.pairwise(self._files)):
            return itertools.chain.from_iterable(streams)
        return heapq.merge(*streams, key=itemgetter(1))

    def _decode(
        self, file: Storage, plan: dict[int, tuple[str, _Decoder]], since_ns: int
    ) -> Iterator[Message]:
        unreadable: Counter[str] = Counter()
        for received_ns, number, data in file.records(plan, since_ns):
            topic, decode = plan[number]
            try:
                message = decode(data)
            except _UNREADABLE:
                unreadable[topic] += 1
            else:
                yield topic, received_ns, message
        for topic, count in unreadable.items():
            self.warnings.append(
                f"{self.path}: {count:,} messages on {topic} are damaged or do not fit the "
                f"definition of {self.topics[topic].type}, and are left out."
            )

    def _typestore(self, channel: Channel, as_ros2: bool = False) -> Typestore:
        try:
            return typestore_for(channel, self.source.definitions, as_ros2)
        except QmindError as error:
            raise PlacedError(str(self.path), f"cannot read {channel.topic}: {error}") from None

    def _deserialiser(self, channel: Channel) -> _Decoder:
        store, name = self._typestore(channel), full_name(channel.type)
        if channel.encoding == "ros1":
            return partial(store.deserialize_ros1, typename=name)
        if channel.definition or not name.startswith("qmind_ros/"):
            return deserialiser(store, name)
        return deserialiser(store, name, may_lack_fields=True)

    def _to_cdr(self, channel: Channel) -> _Decoder:
        if channel.encoding != "ros1":
            return unpack_message
        store, name = self._typestore(channel, as_ros2=True), full_name(channel.type)
        return lambda data: bytes(store.ros1_to_cdr(data, name))


def _type_of(channel: Channel) -> str:
    name = full_name(channel.type)
    return _RENAMED_TYPES.get(name, name)


def _listed_files(metadata: Path) -> set[str] | None:
    try:
        return _files_in(read_text(metadata, "bag's metadata", MOST_METADATA_BYTES))
    except (QmindError, KeyError):
        return None


@lru_cache(maxsize=128)  # training opens each bag three times, and YAML is slow to parse
def _files_in(metadata: str) -> set[str]:
    top = parse_settings(metadata, "metadata.yaml").entries()["rosbag2_bagfile_information"]
    return {Path(item.text()).name for item in top.entries()["relative_file_paths"].items()}
