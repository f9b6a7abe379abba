"""Where a bag's labels come from: `BAG=INTENT`, or else its label file, or else its messages."""

from collections.abc import Collection, Sequence

from qmind_ros.bags.label_file import BagTimes, label_path, label_table, read_label_file
from qmind_ros.bags.labels import (
    FOREVER_NS,
    Interval,
    distinct_intents,
    intent_index,
    read_label_messages,
)
from qmind_ros.bags.playback import LABEL_TYPE, clock_offset, topics_of_type
from qmind_ros.bags.reader import Bag, Message
from qmind_ros.errors import QmindError
from qmind_ros.sensing.stamps import stamp_of


class BagLabels:
    """`messages` spares a second pass over the bag to whoever has already read them."""

    def __init__(self, bag: Bag, messages: list[Message] | None = None) -> None:
        self._bag, self._intent, self._file = bag, bag.source.intent, label_path(bag.path)
        topics = topics_of_type(bag, LABEL_TYPE)
        has_messages, has_file = any(bag.topics[t].count for t in topics), self._file.exists()
        self.warnings: list[str] = []
        self.names: list[str] = []  # of the intents
        self.people: set[str] = set()
        self.follow_recorder = False  # whether the intervals keep its time, and not the sensors'
        self._messages: list[Message] | None = None
        if self._intent is not None:
            self.names = [self._intent]
            if has_file or has_messages:
                self.warnings = [f"{bag.path}: ={self._intent} replaces the bag's own labels."]
        elif has_file:
            rows = label_table(self._file).rows
            self.names = [row.text("intent") for row in rows]
            self.people = {row.text("person") for row in rows} - {""}
            self.warnings = [f"{self._file} replaces the label messages in the bag."] * has_messages
        else:
            self._messages = list(bag.messages(topics)) if messages is None else messages
            self.names = [message.intent for *_, message in self._messages]

    @property
    def intents(self) -> list[str]:
        return distinct_intents(self.names)

    def intervals(
        self, intents: Sequence[str], times: BagTimes, people: Collection[str]
    ) -> list[Interval]:
        """`people` are the ids in the bag; a task without {person} has only the empty one."""
        if self._messages is not None:
            self.follow_recorder = all(
                not clock_offset(stamp_of(message, at)[0], at) for _, at, message in self._messages
            )
            offset_ns, has_people = times.clock_offset_ns, "" not in people
            return read_label_messages(self._bag, self._messages, intents, offset_ns, has_people)
        if self._intent is None:
            intervals, self.follow_recorder = read_label_file(self._file, intents, times, people)
            return intervals
        try:
            return [Interval(-FOREVER_NS, FOREVER_NS, intent_index(self._intent, intents))]
        except QmindError as error:
            raise QmindError(f"{self._bag.path}={self._intent}: {error}") from None
