"""The bags of one `qmind view`: loading them, and every change to their labels."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from qmind_ros.bags.labels import distinct_intents, intent_index
from qmind_ros.bags.playback import keep_to_our_robot
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import bag_times, read_recording
from qmind_ros.bags.source import BagSource
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork, built_in
from qmind_ros.errors import QmindError
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import Layout
from qmind_ros.viewer.conduct import Happening, Replayed, recorded_happenings
from qmind_ros.viewer.label_store import Conflict, LabelStore
from qmind_ros.viewer.pictures import cameras_in
from qmind_ros.viewer.spans import SHORTEST, Span, paint
from qmind_ros.viewer.suggestions import Suggester, Suggestions, labelled_share
from qmind_ros.viewer.viewed_bag import ViewedBag

MOST_UNDOS = 1000
MOST_NAME_LETTERS = 100


@dataclass
class OpenBag:
    viewed: ViewedBag
    store: LabelStore
    extent: tuple[float, float]  # in time
    cameras: list[str]
    happenings: list[Happening]
    labelled: float = 0.0  # the share of its frames
    replayed: Replayed | None = None


@dataclass
class Entry:
    source: BagSource
    stage: str = "Waiting"  # empty once there is nothing more to do
    progress: float = 0.0
    problem: str = ""
    opened: OpenBag | None = None


class _Change(NamedTuple):
    bag: int
    before: list[Span]
    after: list[Span]


class _Closed(Exception):
    """Stops the loading."""


class Workspace:
    """With no `intents`, they are those of the labels, and any can be added."""

    def __init__(
        self,
        sources: Sequence[BagSource],
        task: Task,
        layout: Layout,
        intents: Sequence[str],
        model: Model | None = None,
    ) -> None:
        self.entries, self.layout, self.model = [*map(Entry, sources)], layout, model
        self.task, self.fixed_intents = task, intents
        self.revision = 0  # counts changes to labels, so that no page edits what it has not seen
        self.looked_at = 0  # the bag to load first
        self._lock, self._is_closed = threading.RLock(), False
        self._named: list[str] = []
        self._done, self._undone = deque[_Change](maxlen=MOST_UNDOS), list[_Change]()
        network = model.ensemble if model and isinstance(model.ensemble, TargetNetwork) else None
        self._suggester = Suggester(
            layout, (network or built_in()) if task.sensing.targets else None
        )
        self._loader = threading.Thread(target=self.load, daemon=True)

    def __enter__(self) -> "Workspace":
        self._loader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._loader.join()
        with self._lock:  # a save that has begun is finished
            pass

    def load(self) -> None:
        """The bag that is looked at comes first, and then the frames of the others."""
        try:
            while waiting := [each for each in self.entries if each.stage]:
                looked_at = self.entries[self.looked_at]
                self._load(min(waiting, key=lambda e: (e is not looked_at, bool(e.opened))))
        except _Closed:
            pass

    def opened(self, number: int) -> OpenBag:
        if not (0 <= number < len(self.entries) and (opened := self.entries[number].opened)):
            raise QmindError("That bag has not been loaded.")
        return opened

    def intents(self, number: int) -> list[str]:
        if self.task.sensing.targets:
            opened = self.entries[number].opened
            return [*(opened.viewed.target_ids if opened else ()), NONE]
        return [*(self.fixed_intents or self._named)]

    def add_intent(self, name: str) -> None:
        name = " ".join(name.split())
        if self.fixed_intents or self.task.sensing.targets:
            raise QmindError("The intents are those of the task. Add it there.")
        if not (0 < len(name) <= MOST_NAME_LETTERS and name.isprintable()):
            raise QmindError(f"An intent needs a name of at most {MOST_NAME_LETTERS} letters.")
        with self._lock:
            self._named = distinct_intents([*self._named, name])

    def refresh(self, number: int) -> None:
        """Take in what an editor has done to the label file, which ends that bag's history."""
        with self._lock:
            if (opened := self.entries[number].opened) and opened.store.refresh():
                kept = (each for each in self._done if each.bag != number)
                self._done, self._undone = deque(kept, MOST_UNDOS), []
                self._note_labels(opened)
                self.revision += 1

    def edit(self, revision: int, number: int, new: Span, replaces: int | None = None) -> None:
        """Paint `new`, in place of the label at the index `replaces` if that is given."""
        with self._lock:
            opened = self._unchanged(revision, number)
            labels, (first, last) = opened.store.labels, opened.extent
            new = replace(new, start=max(new.start, first), end=min(new.end, last))
            if new.intent:
                names = self.intents(number)
                new = replace(new, intent=names[intent_index(new.intent, names)])
            if not new.end - new.start >= SHORTEST or new.person not in ("", *opened.viewed.people):
                raise QmindError("A label needs a stretch of this bag, and a person who is in it.")
            kept = [each for index, each in enumerate(labels) if index != replaces]
            covered = [e for i, e in enumerate(labels) if i == replaces] or [
                e for e in kept if e.overlaps(new) and new.start <= (e.start + e.end) / 2 <= new.end
            ]
            new = replace(new, others=covered[0].others) if covered else new
            painted = paint(kept, new, opened.viewed.people)
            slivers = {e for e in {*painted} - {*kept, new} if opened.viewed.is_sliver(e)}
            change = _Change(number, labels, [each for each in painted if each not in slivers])
            self._apply(number, change.after)
            self._done.append(change)
            self._undone.clear()

    def step(self, revision: int, forwards: bool) -> tuple[int, Span | None]:
        """Redo or undo. Gives the bag, and a label that changed."""
        with self._lock:
            source, sink = (self._undone, self._done) if forwards else (self._done, self._undone)
            if not source:
                raise QmindError(f"There is nothing to {'redo' if forwards else 'undo'}.")
            number, before, after = source[-1]
            self._unchanged(revision, number)
            self._apply(number, after if forwards else before)
            sink.append(source.pop())
            return number, min({*before} ^ {*after}, default=None)

    def suggestions(self) -> Suggestions:
        with self._lock:
            opened = {n: e.opened for n, e in enumerate(self.entries) if e.opened}
            usable = {
                n: (e.viewed, e.store.labels) for n, e in opened.items() if not e.store.problem
            }
            names = self.intents(0)
            if not self.task.sensing.targets:  # bags may spell one intent in several ways
                for number, (viewed, labels) in usable.items():
                    spelled = {n: names[intent_index(n, names)] for n in {e.intent for e in labels}}
                    usable[number] = viewed, [replace(e, intent=spelled[e.intent]) for e in labels]
            return self._suggester.suggest(usable, names)

    def _unchanged(self, revision: int, number: int) -> OpenBag:
        opened = self.opened(number)
        self.refresh(number)
        if revision != self.revision:
            raise Conflict(
                "The labels were changed meanwhile. Here they are now: nothing was saved."
            )
        return opened

    def _apply(self, number: int, labels: list[Span]) -> None:
        self.opened(number).store.save(labels)
        self._note_labels(self.opened(number))
        self.revision += 1

    def _note_labels(self, opened: OpenBag) -> None:
        self._named = distinct_intents([*self._named, *(e.intent for e in opened.store.labels)])
        opened.labelled = labelled_share(opened.viewed, opened.store.labels)

    def _load(self, entry: Entry) -> None:
        def progress(share: float) -> None:
            if self._is_closed:
                raise _Closed
            entry.progress = share

        try:
            if entry.opened is None:
                entry.stage = "Reading"
                self._read(entry, progress)
                entry.stage = "Waiting for the model" if self.model else ""
            elif self.model:
                entry.stage = "Running the model"
                with Bag(entry.source) as bag:
                    replayed = Replayed(bag, entry.opened.viewed, self.model, progress)
                entry.opened.replayed, entry.stage = replayed, ""
        except QmindError as error:
            entry.stage, entry.problem = "", str(error)
        entry.progress = 0.0

    def _read(self, entry: Entry, progress: Callable[[float], None]) -> None:
        source, layout = entry.source, self.layout
        recording = read_recording(source, self.task, layout, labelled=False, progress=progress)
        viewed = ViewedBag(recording, layout)
        with Bag(source) as bag:
            keep_to_our_robot(bag, self.task.sensing)
            times = bag_times(bag, recording.start_ns - bag.start_ns, viewed.episodes, layout.rate)
            store = LabelStore(bag, viewed, times, self.fixed_intents)
            spans = [each for own in viewed.spans.values() for each in own]
            length = (bag.end_ns - bag.start_ns) / SECOND
            extent = min(0.0, *(e.start for e in spans)), max(length, *(e.end for e in spans))
            opened = OpenBag(viewed, store, extent, cameras_in(bag), recorded_happenings(bag))
        with self._lock:
            self._note_labels(opened)
            entry.opened = opened
