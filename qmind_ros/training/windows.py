"""Training batches: whole short episodes, and windows of long ones."""

import numpy as np

from qmind_ros.belief.sequences import Batch, lengths_of, rows_between
from qmind_ros.training.features import FeatureSet

BATCH_FRAMES = 1280
WHOLE_FRAMES = 128  # an episode of at most this many is never cut
SETTLING_FRAMES = (16, 128)  # open a window: they move the belief from the prior, and add no loss
FULL_BATCH_INTENTS = 12  # with more, a frame is so dear that batches shrink
FULL_BATCH_FEATURES, LEAST_SHARE = 6000, 1 / 3  # likewise, down to that share of the frames


class Windows:
    def __init__(self, data: FeatureSet, episodes: np.ndarray, random: np.random.Generator) -> None:
        self._data, self._random = data, random
        self._opens, self._starts, self._ends = _cut(data, episodes)
        # Rare intents are drawn more often and weighed down again, which steadies their gradient.
        totals = np.bincount(np.maximum(data.labels, 0), data.weights, data.intents)
        summed = np.r_[0, np.cumsum(data.weights / np.sqrt(totals[data.labels]))]
        chances = summed[self._ends] - summed[self._starts]
        self._chances = chances / chances.sum()
        self._cumulative = np.cumsum(self._chances)
        for_width = max(FULL_BATCH_FEATURES / data.encoder.width, LEAST_SHARE)
        frames = BATCH_FRAMES * min(1.0, FULL_BATCH_INTENTS / data.intents, for_width)
        count = frames / (self._chances @ (self._ends - self._opens))
        self._count = max(4, min(round(count), np.count_nonzero(chances)))

    def draw(self) -> Batch:
        # One draw from each stratum covers the people better than independent draws.
        marks = (np.arange(self._count) + self._random.random(self._count)) / self._count
        chosen = np.searchsorted(self._cumulative, marks * self._cumulative[-1], side="right")
        rows, bounds = rows_between(self._opens[chosen], self._ends[chosen])
        lengths, data = lengths_of(bounds), self._data
        scored = rows >= np.repeat(self._starts[chosen], lengths)
        weights = data.weights[rows] * scored / np.repeat(self._chances[chosen], lengths)
        return Batch(data.features[rows], data.labels[rows], weights / weights.sum(), bounds)


def _cut(data: FeatureSet, episodes: np.ndarray) -> np.ndarray:
    """(3, windows): where each opens, where its loss starts, and where it ends."""
    # Encoded frames carry their own past. On raw ones the belief needs half a second to gather it.
    wanted = 0 if data.encoder.remembers else data.encoder.rate / 2
    settling, windows = int(np.clip(wanted, *SETTLING_FRAMES)), []
    for first, last in zip(data.bounds[episodes], data.bounds[episodes + 1], strict=True):
        span = 3 * settling if last - first > WHOLE_FRAMES else WHOLE_FRAMES
        windows += [
            (max(first, start - settling), start, min(start + span, last))
            for start in range(first, last, span)
        ]
    return np.transpose(windows)
