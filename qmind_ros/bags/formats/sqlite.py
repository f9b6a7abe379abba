"""Reading a rosbag2 sqlite3 file of any version, without writing beside it.

This reader is our own because rosbags loses what a killed recorder left in its -wal log, and
refuses a whole file that was cut off. It recovers both.
"""

import shutil
import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from qmind_ros.bags.formats.storage import Channel, StoredMessage

MAGIC = b"SQLite format 3\0"


class SqliteFile:
    def __init__(
        self, path: Path, name: str, warnings: list[str], scratch: Callable[[], Path]
    ) -> None:
        self._name, self._warnings = name, warnings
        self._database = self._connect(path, scratch)
        self._last_whole: int | None = None  # set if the file is damaged
        try:
            # Without this, sqlite refuses all of a file that is shorter than its header says.
            self._database.execute("PRAGMA writable_schema = ON")
            self.channels = self._read_channels(self._count(_is_cut_short(path)))
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def records(self, channels: Collection[int], since_ns: int) -> Iterator[StoredMessage]:
        query = (
            "SELECT timestamp, topic_id, data FROM messages "
            f"WHERE topic_id IN ({','.join(str(int(number)) for number in channels)}) "
        )
        if since_ns:
            query += f"AND timestamp >= {int(since_ns)} "
        if self._last_whole is None:
            query += "ORDER BY timestamp, id"
        else:
            query += f"AND id < {self._last_whole} ORDER BY id"
        try:
            yield from self._database.execute(query)
        except sqlite3.DatabaseError as error:
            self._warnings.append(f"{self._name} is damaged ({error}). The rest of it is lost.")

    def _connect(self, path: Path, scratch: Callable[[], Path]) -> sqlite3.Connection:
        log = path.with_name(f"{path.name}-wal")
        if not log.is_file() or not log.stat().st_size:
            return sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
        # The newest messages are in the log, and sqlite reads that only where it can write.
        self._warnings.append(
            f"{self._name} was cut off. What reached its -wal file is read; "
            "whatever was recorded after that is lost."
        )
        folder = scratch()
        shutil.copyfile(log, folder / log.name)
        return sqlite3.connect(shutil.copyfile(path, folder / path.name))

    def _count(self, cut_short: bool) -> Counter[int]:
        counts: Counter[int] = Counter()
        self.start_ns, self.end_ns = 2**64, 0
        summary = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages"
        rows = None
        if not cut_short:
            with suppress(sqlite3.DatabaseError):
                rows = self._database.execute(f"{summary} GROUP BY topic_id").fetchall()
        if rows is None:
            self._last_whole = self._find_last_whole()
            rows = self._database.execute(
                f"{summary} WHERE id < {self._last_whole} GROUP BY topic_id"
            ).fetchall()
            self._warnings.append(
                f"{self._name} was cut off. Its first {sum(row[1] for row in rows):,} messages "
                "are read; whatever was recorded after them is lost."
            )
        for number, count, start_ns, end_ns in rows:
            counts[number] = count
            self.start_ns, self.end_ns = min(self.start_ns, start_ns), max(self.end_ns, end_ns)
        return counts

    def _find_last_whole(self) -> int:
        last = 0
        try:
            for (number,) in self._database.execute("SELECT id FROM messages NOT INDEXED"):
                if number <= last:
                    break
                last = number
        except sqlite3.DatabaseError:
            if not last:
                raise
        return last

    def _read_channels(self, counts: Counter[int]) -> dict[int, Channel]:
        run = self._database.execute
        definitions = {}
        if run("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
            definitions = dict(
                run("SELECT topic_type, encoded_message_definition FROM message_definitions")
            )
        topics = run("SELECT id, name, type, serialization_format FROM topics")
        return {
            number: Channel(topic, kind, encoding, definitions.get(kind, ""), counts[number])
            for number, topic, kind, encoding in topics
        }


def _is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32))
    return path.stat().st_size < page_size * pages
