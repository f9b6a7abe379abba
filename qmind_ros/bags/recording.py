"""A bag as labelled episodes of frames: what training and scoring work on."""

import dataclasses
import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qmind_ros.bags.field_labels import FieldLabel, read_field_labels
from qmind_ros.bags.label_file import BagTimes, label_path
from qmind_ros.bags.label_sources import BagLabels
from qmind_ros.bags.labels import (
    UNLABELLED,
    LabelTimeline,
)
from qmind_ros.bags.playback import Playback
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagLike, as_source
from qmind_ros.bags.target_labels import settle_labels, target_ids
from qmind_ros.belief.estimate import Targets
from qmind_ros.sensing.frames import SECOND, EpisodeEnd, Frame, FrameEvent
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.source import InputHealth

if TYPE_CHECKING:
    from qmind_ros.model.task import Task

_NO_POSITION = (math.nan,) * 3


@dataclass
class Episode:
    person: str
    number: int
    stamps_ns: np.ndarray  # (T,) int64
    values: np.ndarray  # (T, m), NaN where missing
    labels: np.ndarray  # (T,) int64, UNLABELLED or an index into its recording's `names`
    positions: np.ndarray  # (T, 3), NaN where not known
    position_frame: str = ""
    targets: Sequence[Targets] = ()  # at each frame, in a task that has them
    arrived: str = ""
    is_labelled_by_answers: bool = False
    drift_ns: int = 0  # of its stamps against the recorder's clock, since the first episode

    @property
    def elapsed(self) -> np.ndarray:
        """Seconds since the first frame."""
        return (self.stamps_ns - self.stamps_ns[0]) / SECOND


@dataclass(frozen=True)
class Recording:
    path: Path
    episodes: list[Episode]
    warnings: list[str]
    health: list[InputHealth] = field(default_factory=list)
    start_ns: int = 0  # when the bag began, on the clock of its frames
    names: tuple[str, ...] = ()  # the intents, or the ids of the targets that were meant
    has_own_labels: bool = True  # from the user, and not only from the field


def read_recording(
    path: BagLike,
    task: "Task",
    layout: Layout,
    intent: str | None = None,
    *,
    labelled: bool = True,
    progress: Callable[[float], None] | None = None,
) -> Recording:
    source = as_source(path)
    if intent is not None:
        source = dataclasses.replace(source, intent=intent)
    with Bag(source) as bag:
        playback = Playback(bag, task.sensing, layout, progress)
        episodes = _collect(playback, len(layout.feature_names))
        offset_ns = playback.clock_offset_ns
        for episode in episodes:
            episode.drift_ns = playback.drift_ns(episode.number)
        reported, unused = read_field_labels(bag, task.decision, episodes, offset_ns)
    warnings, names, has_own_labels = playback.warnings, task.intents, False
    if sum(len(each.stamps_ns) == 1 for each in episodes) > max(1, len(episodes) / 2):
        warnings.append(f"{bag.path}: most episodes have one frame. Raise `episode_gap` or `rate`.")
    if labelled:
        labels, people = BagLabels(bag, playback.label_messages), {e.person for e in episodes}
        times = bag_times(bag, playback.clock_offset_ns, episodes, layout.rate)
        names = task.intents or tuple(filter(None, dict.fromkeys(labels.names)))
        timeline = LabelTimeline(labels.intervals(names, times, people))
        warnings += labels.warnings
        for episode in episodes:
            drift_ns = episode.drift_ns * labels.follow_recorder
            episode.labels[:] = timeline.paint(episode.person, episode.stamps_ns - drift_ns)
        has_own_labels = any(episode.labels.max() >= 0 for episode in episodes)
        if task.sensing.targets:
            names = tuple(target_ids(bag.path, names, episodes, warnings))
        names = _add_field_labels(reported, names)
        warnings += unused
        if task.sensing.targets:
            names, more = settle_labels(bag.path, episodes, names, task.sensing.moving_columns)
            warnings += more
        if all((episode.labels == UNLABELLED).all() for episode in episodes):
            warnings.append(why_unlabelled(bag.path, task))
    start_ns = bag.start_ns + playback.clock_offset_ns
    return Recording(bag.path, episodes, warnings, playback.health, start_ns, names, has_own_labels)


def _add_field_labels(reported: list[FieldLabel], names: tuple[str, ...]) -> tuple[str, ...]:
    """Each counts if the user has labelled none of its frames. Gives the names, with any new."""
    codes = {name: code for code, name in enumerate(names)}
    every = list(names)
    for episode, frames, meant, is_answer in reported:
        if meant not in codes:
            codes[meant] = len(every)
            every.append(meant)
        if episode.labels[frames].max(initial=UNLABELLED) == UNLABELLED:
            episode.labels[frames] = codes[meant]
            episode.is_labelled_by_answers |= is_answer
    return tuple(every)


def why_unlabelled(path: Path, task: "Task") -> str:
    if task.sensing.targets:
        arrive = (
            "raise `arrive`, as no one came that near" if task.sensing.arrive else "set `arrive`"
        )
        return (
            f"{path} has no labelled frames. Write {label_path(path)} with the columns "
            f"start,end,intent and a target's id in each row, or {arrive}."
        )
    return (
        f"{path} has no labelled frames. Write {label_path(path)} with the columns "
        f"start,end,intent, or give one intent for all of it: {path}=INTENT."
    )


def _collect(events: Iterable[FrameEvent], width: int) -> list[Episode]:
    """Frames are kept as packed rows, which take a fraction of their objects' memory."""
    pack = struct.Struct(f"=q3d{width}d").pack
    row = np.dtype([("stamp", np.int64), ("position", float, (3,)), ("values", float, (width,))])
    packed: dict[int, bytearray] = defaultdict(bytearray)
    frame_ids: dict[int, str] = {}
    targets: dict[int, list[Targets]] = defaultdict(list)
    episodes = []
    for event in events:
        if type(event) is Frame:
            stamp_ns, _, number, values, _, position, frame_id, _, present = event
            packed[number] += pack(stamp_ns, *(position or _NO_POSITION), *values)
            if frame_id:
                frame_ids[number] = frame_id
            if present:
                targets[number].append(present)
        elif isinstance(event, EpisodeEnd):
            rows = np.frombuffer(packed.pop(event.episode), row)
            frame_id = frame_ids.pop(event.episode, "")
            episodes.append(_episode(event, rows, frame_id, targets.pop(event.episode, [])))
    return sorted(episodes, key=lambda episode: episode.number)


def _episode(end: EpisodeEnd, rows: np.ndarray, frame_id: str, targets: list[Targets]) -> Episode:
    stamps, values, positions = (rows[name].copy() for name in ("stamp", "values", "position"))
    labels = np.full(len(rows), UNLABELLED, np.int64)
    return Episode(
        end.person, end.episode, stamps, values, labels, positions, frame_id, targets, end.arrived
    )


def bag_times(bag: Bag, offset_ns: int, episodes: list[Episode], rate: float) -> BagTimes:
    return BagTimes(
        start_ns=bag.start_ns + offset_ns,
        first_ns=min(bag.start_ns + offset_ns, *(int(each.stamps_ns[0]) for each in episodes)),
        last_ns=max(bag.end_ns + offset_ns, *(int(each.stamps_ns[-1]) for each in episodes)),
        clock_offset_ns=offset_ns,
        period_ns=round(SECOND / rate),
    )
