"""A belief for each person, from their frames."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.reading import Reader, Reading
from qmind_ros.model.model import Model
from qmind_ros.sensing.frames import SECOND, Event, Frame

_FEWEST_IN_BATCH = 8  # fewer frames are quicker one at a time


@dataclass(slots=True)
class _Track:
    """One person's episode."""

    reader: Reader
    start_ns: int
    last: Estimate | None = None

    def conclude(self, frame: Frame, reading: Reading) -> Estimate:
        stamp_ns, person, episode, _, missing, position, position_frame = frame
        elapsed = (stamp_ns - self.start_ns) / SECOND
        self.last = Estimate(
            stamp_ns, person, episode, elapsed, *reading, missing, False, position, position_frame
        )
        return self.last


class Tracker:
    def __init__(self, model: Model) -> None:
        self._model, self._filters = model, Filters(model.filter.members)
        # Readers are used again, so their number is that of the most people seen at once.
        self._idle = [Reader(model.filter, self._filters)]
        self._tracks: dict[int, _Track] = {}

    def update(self, event: Event) -> Estimate:
        if isinstance(event, Frame):
            track = self._tracks.get(event.episode) or self._begin(event)
            return track.conclude(event, track.reader.update(event.values, not track.last))
        track = self._tracks.pop(event.episode)
        self._idle.append(track.reader)
        assert track.last
        return track.last._replace(episode_ended=True)

    def update_all(self, events: Sequence[Event]) -> list[Estimate]:
        """What `update` gives for each in turn, with one pass of the filter for each episode."""
        episodes = defaultdict(list)
        for event in events:
            episodes[event.episode].append(event)
        estimates = {number: iter(self._update_episode(own)) for number, own in episodes.items()}
        return [next(estimates[event.episode]) for event in events]

    def unfamiliar_features(self) -> list[str]:
        """The features whose newest value, for anyone, lies well outside the training data."""
        encoder = self._model.filter.encoder
        outside = np.zeros(len(encoder.value_mean), bool)
        for track in self._tracks.values():
            outside |= encoder.is_unfamiliar(track.reader.values)
        return [self._model.layout.feature_names[index] for index in np.flatnonzero(outside)]

    def _begin(self, first: Frame) -> _Track:
        reader = self._idle.pop() if self._idle else Reader(self._model.filter, self._filters)
        track = self._tracks[first.episode] = _Track(reader, first.stamp_ns)
        return track

    def _update_episode(self, events: list[Event]) -> list[Estimate]:
        frames = [event for event in events if type(event) is Frame]
        if len(frames) < _FEWEST_IN_BATCH:
            return list(map(self.update, events))
        track = self._tracks.get(frames[0].episode) or self._begin(frames[0])
        readings = track.reader.update_all([frame.values for frame in frames], not track.last)
        return [*map(track.conclude, frames, readings), *map(self.update, events[len(frames) :])]
