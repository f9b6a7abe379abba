"""An input's recent samples, and which of them a frame takes."""

from bisect import bisect_left

from qmind_ros.sensing.readers import Columns, Values
from qmind_ros.sensing.source import Source

MOST_PUBLISHERS = 128


class _Stream:
    """Samples that give the same columns, as those of one JointState publisher do."""

    __slots__ = ("rows", "stamps", "trim_at")

    def __init__(self) -> None:
        self.stamps: list[int] = []
        self.rows: list[Values | None] = []
        self.trim_at = 0


class SampleBuffer:
    """One input's samples for one person, merged over its publishers."""

    def __init__(self, source: Source, keep_ns: int) -> None:
        self.source = source
        self.frame_id = ""
        self._keep_ns = keep_ns
        self._streams: dict[Columns, _Stream] = {}

    def add(self, stamp_ns: int, columns: Columns, values: Values | None, frame_id: str) -> bool:
        """Store a sample, unless its publisher has already sent that time or a later one."""
        stream = self._streams.get(columns) or self._open(columns)
        stamps = stream.stamps
        if stamps and stamp_ns <= stamps[-1]:
            return False
        stamps.append(stamp_ns)
        stream.rows.append(values)
        self.frame_id = frame_id
        if len(stamps) > stream.trim_at:
            old = max(0, bisect_left(stamps, stamp_ns - self._keep_ns) - 1)
            del stamps[:old], stream.rows[:old]
            stream.trim_at = 2 * len(stamps) + 16
        return True

    def has_reached(self, time_ns: int, expect_all: bool) -> bool:
        """Whether no live publisher can still send a sample for that time.

        With `expect_all`, publishers that have not been heard yet count as live.
        """
        source, covered = self.source, 0
        for columns, stream in self._streams.items():
            behind_ns = time_ns - stream.stamps[-1]
            if behind_ns > source.slack_ns:
                if behind_ns <= source.timeout_ns:
                    return False
            elif expect_all:
                covered += len(columns or source.blank)
        return not expect_all or covered >= len(source.blank)

    def at(self, time_ns: int) -> tuple[bool, Values | None]:
        """Whether the input was live at that time, and its values if any of them are valid."""
        slack_ns, timeout_ns = self.source.slack_ns, self.source.timeout_ns
        found = []
        for columns, stream in self._streams.items():
            stamps = stream.stamps
            index = bisect_left(stamps, time_ns - slack_ns)
            if index == len(stamps) or stamps[index] - time_ns > slack_ns:
                index -= 1
            if index >= 0 and time_ns - stamps[index] <= timeout_ns:
                if columns is None and len(self._streams) == 1:
                    return True, stream.rows[index]
                found.append((stamps[index], columns, stream.rows[index]))
        return bool(found), self._merge(found)

    def _merge(self, found: list[tuple[int, Columns, Values | None]]) -> Values | None:
        merged = None
        for _, columns, values in sorted(found, key=lambda sample: sample[0]):
            if values is not None:
                merged = merged or list(self.source.blank)
                for column, value in zip(columns or range(len(merged)), values, strict=True):
                    merged[column] = value
        return merged

    def _open(self, columns: Columns) -> _Stream:
        if len(self._streams) == MOST_PUBLISHERS:
            del self._streams[min(self._streams, key=lambda key: self._streams[key].stamps[-1])]
        stream = self._streams[columns] = _Stream()
        return stream
