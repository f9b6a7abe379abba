"""A bag's frames, on one time line."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

import numpy as np

from qmind_ros.bags.recording import Episode, Recording
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.names import is_optical
from qmind_ros.viewer.spans import Span
from qmind_ros.viewer.tracks import Track

TRAIL_SECONDS, TRAIL_POINTS = 2.0, 30
_MARGIN = 0.4  # of a period, round the frames that a span is to hold


class ViewedBag:
    """It takes over the recording's episodes, and keeps their values in single precision."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self.episodes, self.period = recording.episodes, 1 / layout.rate
        self.start_ns, self.notes = recording.start_ns, recording.warnings
        self.episodes_of: dict[str, list[Episode]] = defaultdict(list)
        for episode in sorted(self.episodes, key=lambda each: self.times(each)[0]):
            self.episodes_of[episode.person].append(episode)
        self.people = [*self.episodes_of]
        self.inputs = {
            person: Track.of([(self.times(e), e.values) for e in own])
            for person, own in self.episodes_of.items()
        }
        self.spans = {p: [self.span_of(e) for e in own] for p, own in self.episodes_of.items()}
        for person, own in self.episodes_of.items():
            for episode, values in zip(own, self.inputs[person].parts(), strict=True):
                episode.values = values
        ids = {id_ for episode in self.episodes for each in episode.targets for id_ in each.ids}
        self.target_ids = sorted(ids, key=lambda id_: (len(id_), id_))
        self.extent = self._find_extent()

    def times(self, episode: Episode) -> np.ndarray:
        return (episode.stamps_ns - episode.drift_ns - self.start_ns) / SECOND

    def drift_ns(self, stamp_ns: int) -> int:
        place = bisect_right(self.episodes, stamp_ns, key=lambda each: each.stamps_ns[0])
        return self.episodes[max(place - 1, 0)].drift_ns

    def span_of(self, episode: Episode, first: int = 0, last: int = -1) -> Span:
        zero_ns, margin = self.start_ns + episode.drift_ns, _MARGIN * self.period
        start, end = ((episode.stamps_ns[[first, last]] - zero_ns) / SECOND).tolist()
        return Span(max(start - margin, min(start, 0.0)), end + margin, person=episode.person)

    def frames_in(self, span: Span, person: str) -> list[tuple[Episode, slice]]:
        spans, found = self.spans[person], []
        place = bisect_right(spans, span.start, key=lambda each: each.end)
        while place < len(spans) and spans[place].start <= span.end:
            episode = self.episodes_of[person][place]
            zero_ns, place = self.start_ns + episode.drift_ns, place + 1
            edges_ns = [
                zero_ns + round((t + e) * SECOND)
                for t, e in ((span.start, -1e-6), (span.end, 1e-6))
            ]
            first, end = episode.stamps_ns.searchsorted(edges_ns).tolist()
            found += [(episode, slice(first, end))] * (end > first)
        return found

    def is_sliver(self, span: Span) -> bool:
        """Whether it is too short to be meant, and holds no frame."""
        is_short = span.end - span.start < 2 * self.period
        return is_short and not any(self.frames_in(span, person) for person in self.people)

    def from_above(self, time: float) -> dict[str, Any]:
        """The people who are there, each with the way that they came, and the targets."""
        people, targets = [], dict[str, list[float]]()
        for person in self.people:
            recent = self.frames_in(Span(time - TRAIL_SECONDS, time + self.period / 2), person)
            if not recent or self.span_of(recent[-1][0]).end < time:
                continue
            episode, frames = recent[-1]
            trail = episode.positions[frames][:: -1 - (frames.stop - frames.start) // TRAIL_POINTS]
            if len(trail := _level(trail, episode.position_frame)):
                people.append({"id": person, "trail": trail.tolist()})
            for each in episode.targets[frames][-1:]:
                targets |= zip(each.ids, _level(each.poses, each.frame).tolist(), strict=True)
        return {"people": people, "targets": [*targets.items()]}

    def _find_extent(self) -> list[list[float]] | None:
        places = [_level(each.positions, each.position_frame) for each in self.episodes]
        places += [_level(t.poses, t.frame) for each in self.episodes for t in each.targets[::20]]
        every = np.concatenate(places)
        return np.quantile(every, [0.002, 0.998], axis=0).tolist() if len(every) else None


def _level(places: np.ndarray, frame: str) -> np.ndarray:
    """Those that are known, to the right and up as seen from above."""
    level = places[:, [0, 2] if is_optical(frame) else [0, 1]]
    return level[np.isfinite(level).all(axis=1)]
