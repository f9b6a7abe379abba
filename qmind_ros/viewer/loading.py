"""Reading the bags of one `qmind view` in the background, and running the model over them."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qmind_ros.bags.playback import keep_to_our_robot
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import bag_times, read_recording
from qmind_ros.bags.source import BagSource
from qmind_ros.errors import QmindError
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import Layout
from qmind_ros.viewer.conduct import Happening, Replayed, recorded_happenings
from qmind_ros.viewer.label_store import LabelStore
from qmind_ros.viewer.pictures import cameras_in
from qmind_ros.viewer.viewed_bag import ViewedBag

type Progress = Callable[[float], None]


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


class _Stopped(Exception):
    pass


class Loader(threading.Thread):
    """`read` opens an entry's bag. The bag that is looked at comes first."""

    def __init__(
        self, entries: Sequence[Entry], read: Callable[[Entry, Progress], None], model: Model | None
    ) -> None:
        super().__init__(daemon=True)
        self.looked_at = 0
        self._entries, self._read, self._model = entries, read, model
        self._is_wanted = True

    def run(self) -> None:
        """The frames of all the other bags come before the model is run over any."""
        try:
            while waiting := [each for each in self._entries if each.stage]:
                looked_at = self._entries[self.looked_at]
                self._load(min(waiting, key=lambda e: (e is not looked_at, bool(e.opened))))
        except _Stopped:
            pass

    def stop(self) -> None:
        self._is_wanted = False
        self.join()

    def _load(self, entry: Entry) -> None:
        def progress(share: float) -> None:
            if not self._is_wanted:
                raise _Stopped
            entry.progress = share

        try:
            if entry.opened is None:
                entry.stage = "Reading"
                self._read(entry, progress)
                entry.stage = "Waiting for the model" if self._model else ""
            elif self._model:
                entry.stage = "Running the model"
                with Bag(entry.source) as bag:
                    replayed = Replayed(bag, entry.opened.viewed, self._model, progress)
                entry.opened.replayed, entry.stage = replayed, ""
        except QmindError as error:
            entry.stage, entry.problem = "", str(error)
        entry.progress = 0.0


def open_bag(
    source: BagSource, task: Task, layout: Layout, intents: Sequence[str], progress: Progress
) -> OpenBag:
    recording = read_recording(source, task, layout, labelled=False, progress=progress)
    viewed = ViewedBag(recording, layout)
    with Bag(source) as bag:
        keep_to_our_robot(bag, task.sensing)
        times = bag_times(bag, recording.start_ns - bag.start_ns, viewed.episodes, layout.rate)
        store = LabelStore(bag, viewed, times, intents)
        spans = [each for own in viewed.spans.values() for each in own]
        length = (bag.end_ns - bag.start_ns) / SECOND
        extent = min(0.0, *(e.start for e in spans)), max(length, *(e.end for e in spans))
        return OpenBag(viewed, store, extent, cameras_in(bag), recorded_happenings(bag))
