"""A bag's labels, and the label file to which each change is saved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qmind_ros.bags.label_file import (
    BagTimes,
    label_path,
    label_table,
    read_label_file,
    stated_intervals,
)
from qmind_ros.bags.label_sources import BagLabels
from qmind_ros.bags.labels import Interval, LabelTimeline, distinct_intents, labelled_runs
from qmind_ros.bags.reader import Bag
from qmind_ros.errors import QmindError
from qmind_ros.files import atomic_write
from qmind_ros.replay.table import CsvWriter, as_text
from qmind_ros.sensing.frames import SECOND
from qmind_ros.viewer.spans import Span
from qmind_ros.viewer.viewed_bag import ViewedBag

_COLUMNS = ("start", "end", "intent", "person", "time")
_UNNAMED = "unnamed"


class Conflict(QmindError):
    """The labels are no longer those that the page showed."""


class LabelStore:
    """With no `intents`, any name is one. Labels that cannot be read are never written over."""

    def __init__(
        self, bag: Bag, viewed: ViewedBag, times: BagTimes, intents: Sequence[str]
    ) -> None:
        self._viewed, self._times, self._intents = viewed, times, intents
        self._bag_path, self._recorded = bag.path, list[Span]()
        self._recorded_problem = ""
        self.labels: list[Span] = []
        self.problem = ""
        self._seen: bytes | None = None  # the file as it was last read or written
        try:
            if not self.path.exists():
                self._recorded = [*self._read_messages(BagLabels(bag))]
        except QmindError as error:
            self._recorded_problem = str(error)
        self._read()

    @property
    def path(self) -> Path:
        return label_path(self._bag_path)

    def refresh(self) -> bool:
        """Read the file again if someone else has changed it, and say whether they had."""
        if is_changed := self._content() != self._seen:
            self._read()
        return is_changed

    def save(self, labels: list[Span]) -> None:
        if self.problem:
            raise QmindError(f"The labels cannot be changed here yet. {self.problem}")
        with atomic_write(self.path) as scratch:
            with scratch.open("w", encoding="utf-8", newline="") as file:
                table = CsvWriter(file)
                for row in self._rows(labels):
                    table.write(row)
            names = self._intents or [*dict.fromkeys(each.intent for each in labels)]
            read_label_file(scratch, names, self._times, self._viewed.people)  # as training will
            written = scratch.read_bytes()
            if self._content() != self._seen:
                raise Conflict(f"{self.path} was changed meanwhile, and is not overwritten.")
        self.labels, self._seen = labels, written

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    def _read(self) -> None:
        self._seen, self._columns, self._remarks = self._content(), list[str](), list[str]()
        self.labels, self.problem = self._recorded, self._recorded_problem
        if self.path.exists():
            try:
                self.labels, self.problem = sorted(self._read_file()), ""
            except QmindError as error:
                self.labels, self.problem = [], str(error)

    def _read_file(self) -> Iterator[Span]:
        table = label_table(self.path)
        self._columns = [name for name in table.columns if name not in _COLUMNS]
        self._columns += [_UNNAMED] * any(row.text("") for row in table.rows)
        self._remarks = [f"# {each.lstrip('# ')}" for each in table.remarks]
        names = self._intents or distinct_intents(row.text("intent") for row in table.rows)
        intervals, follows = stated_intervals(table.rows, names, self._times, self._viewed.people)
        for row, interval in zip(table.rows, intervals, strict=True):
            others = {name: row.text(name) for name in row.cells} | {_UNNAMED: row.text("")}
            yield replace(self._span(interval, names, follows), others=others)

    def _span(self, interval: Interval, names: Sequence[str], follows_recorder: bool) -> Span:
        start_ns = max(interval.start_ns, self._times.first_ns - SECOND)
        end_ns = min(interval.end_ns, self._times.last_ns + SECOND)  # 1e30 stands for the end
        zero_ns = self._times.start_ns + self._viewed.drift_ns(start_ns) * (not follows_recorder)
        start, end = ((each - zero_ns) / SECOND for each in (start_ns, end_ns))
        return Span(start, end, names[interval.intent], interval.person)

    def _read_messages(self, recorded: BagLabels) -> Iterator[Span]:
        """Frame by frame, since messages for one person and for everyone may overlap."""
        names, viewed = self._intents or recorded.intents, self._viewed
        timeline = LabelTimeline(recorded.intervals(names, self._times, viewed.people))
        for episode in viewed.episodes:
            stamps_ns = episode.stamps_ns - episode.drift_ns * recorded.follow_recorder
            codes = timeline.paint(episode.person, stamps_ns)
            for first, last in labelled_runs(codes):
                yield replace(viewed.span_of(episode, first, last), intent=names[codes[first]])

    def _rows(self, labels: list[Span]) -> Iterator[list[str]]:
        yield [*_COLUMNS, *map(as_text, self._columns)]
        yield from ([remark] for remark in self._remarks)
        for each in labels:
            # A task with no {person} passes over that column, but another task may need it.
            person = each.person if "" not in self._viewed.people else each.others.get("person", "")
            others = (each.others.get(name, "") for name in self._columns)
            times = (f"{t:.9f}".rstrip("0").rstrip(".") for t in (each.start, each.end))
            yield [*times, as_text(each.intent), as_text(person), "elapsed", *map(_kept, others)]


def _kept(cell: str) -> str:
    """A negative number stays a number."""
    return cell if cell.lstrip("+-").replace(".", "").replace(",", "").isdigit() else as_text(cell)
