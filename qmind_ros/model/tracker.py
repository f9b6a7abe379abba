"""A belief for each person, from their frames."""

import math

import numpy as np

from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.reading import Reader
from qmind_ros.model.model import Model
from qmind_ros.sensing.frames import SECOND, EpisodeEnd, Frame


class Tracker:
    def __init__(self, model: Model) -> None:
        self._model, self._filters = model, Filters(model.filter.members)
        # Readers are used again, so their number is that of the most people seen at once.
        self._idle = [Reader(model.filter, self._filters)]
        self._tracks: dict[str, tuple[Reader, int, Estimate]] = {}

    def update(self, event: Frame | EpisodeEnd) -> Estimate:
        if isinstance(event, EpisodeEnd):
            reader, _, last = self._tracks.pop(event.person)
            self._idle.append(reader)
            return last._replace(episode_ended=True)
        stamp_ns, person, episode, values, missing_inputs, position, position_frame = event
        if track := self._tracks.get(person):
            reader, start_ns, last = track
            fresh = last.episode != episode
        else:
            reader = self._idle.pop() if self._idle else Reader(self._model.filter, self._filters)
            fresh = True
        if fresh:
            start_ns = stamp_ns
        probs, coherence = reader.update(values, fresh)
        estimate = Estimate(
            stamp_ns,
            person,
            episode,
            (stamp_ns - start_ns) / SECOND,
            probs,
            coherence,
            0.0 - sum([p * math.log2(p) for p in probs if p > 0]),
            missing_inputs,
            False,
            position,
            position_frame,
        )
        self._tracks[person] = reader, start_ns, estimate
        return estimate

    def unfamiliar_features(self) -> list[str]:
        """The features whose newest value, for anyone, lies well outside the training data."""
        encoder = self._model.filter.encoder
        outside = np.zeros(len(encoder.value_mean), bool)
        for reader, _, _ in self._tracks.values():
            outside |= encoder.is_unfamiliar(reader.values)
        return [self._model.layout.feature_names[index] for index in np.flatnonzero(outside)]
