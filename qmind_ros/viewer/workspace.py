"""The bags of one `qmind view`: their intents, and every change to their labels."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qmind_ros.bags.labels import distinct_intents, intent_index
from qmind_ros.bags.source import BagSource
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork, built_in
from qmind_ros.errors import QmindError
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout
from qmind_ros.viewer.label_store import Conflict
from qmind_ros.viewer.loading import Entry, Loader, OpenBag, Progress, open_bag
from qmind_ros.viewer.spans import SHORTEST, Span, paint
from qmind_ros.viewer.suggestions import Suggester, Suggestions, labelled_share

MOST_UNDOS = 1000
MOST_NAME_LETTERS = 100


class _Change(NamedTuple):
    bag: int
    before: list[Span]
    after: list[Span]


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
        self.loader = Loader(self.entries, self._read, model)
        self._lock = threading.RLock()
        self._named: list[str] = []
        self._done, self._undone = deque[_Change](maxlen=MOST_UNDOS), list[_Change]()
        network = model.ensemble if model and isinstance(model.ensemble, TargetNetwork) else None
        self._suggester = Suggester(
            layout, (network or built_in()) if task.sensing.targets else None
        )

    def __enter__(self) -> "Workspace":
        self.loader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.loader.stop()
        with self._lock:  # a save that has begun is finished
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

    def _read(self, entry: Entry, progress: Progress) -> None:
        opened = open_bag(entry.source, self.task, self.layout, self.fixed_intents, progress)
        with self._lock:
            self._note_labels(opened)
            entry.opened = opened
