"""The labelled episodes of all bags, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qmind_ros.belief.sequences import bounds_of, first_frames, lengths_of


@dataclass(frozen=True)
class Dataset:
    intents: tuple[str, ...]
    rate: float
    input_of_value: np.ndarray  # (m,)
    values: np.ndarray  # (n, m), NaN where missing
    labels: np.ndarray  # (n,), −1 where unknown
    weights: np.ndarray  # (n,)
    bounds: np.ndarray  # episode e is frames bounds[e] to bounds[e + 1]
    bags: np.ndarray  # the bag of each episode

    @classmethod
    def of(
        cls,
        intents: Sequence[str],
        rate: float,
        input_of_value: Sequence[int] | np.ndarray,
        values: Sequence[np.ndarray],
        labels: Sequence[np.ndarray],
        bags: Sequence[int] | np.ndarray,
    ) -> "Dataset":
        """From the values, labels and bag of each episode."""
        return cls(
            tuple(intents),
            rate,
            np.array(input_of_value),
            np.ascontiguousarray(np.concatenate(values, dtype=float)),
            np.concatenate(labels, dtype=np.int64),
            np.concatenate(frame_weights(labels)),
            bounds_of([len(each) for each in labels]),
            np.array(bags),
        )

    @cached_property
    def episode_of_frame(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.bags)), lengths_of(self.bounds))

    @cached_property
    def base_rates(self) -> np.ndarray:
        """Each intent's share of the weight."""
        totals = self.weight_by(np.zeros(len(self.labels), int))[0]
        return totals / totals.sum()

    @cached_property
    def example_starts(self) -> np.ndarray:
        """The first frame of each unbroken run of one label."""
        changed = first_frames(self.bounds) | (np.diff(self.labels, prepend=-1) != 0)
        return np.flatnonzero(changed & (self.labels >= 0))

    @property
    def examples(self) -> np.ndarray:
        return np.bincount(self.labels[self.example_starts], minlength=len(self.intents))

    def weight_by(self, group_of_frame: np.ndarray) -> np.ndarray:
        """(groups, intents) how much of each intent each group of frames holds."""
        shape = group_of_frame.max() + 1, len(self.intents)
        cells = group_of_frame * shape[1] + np.maximum(self.labels, 0)
        return np.bincount(cells, self.weights, shape[0] * shape[1]).reshape(shape)

    def cut_at(self, frames: np.ndarray) -> "Dataset":
        """The same frames, with new episodes starting at these."""
        bounds = np.union1d(self.bounds, frames)
        return replace(self, bounds=bounds, bags=self.bags[self.episode_of_frame[bounds[:-1]]])


def frame_weights(episode_labels: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each episode's labels (T,), which are −1 where unknown, the weights (T,).

    An episode with one label weighs one in all, with ω ∝ t. One whose label changes weighs its
    frames evenly, and counts as many episodes as it is longer than the median.
    """
    counts = [count for labels in episode_labels if (count := np.count_nonzero(labels >= 0))]
    usual_count = float(np.median(counts)) if counts else 1.0
    return [_weights(labels, usual_count) for labels in episode_labels]


def _weights(labels: np.ndarray, usual_count: float) -> np.ndarray:
    known = labels >= 0
    if known.any() and np.ptp(labels[known]):
        return known / usual_count
    t = known * np.arange(1.0, len(labels) + 1)
    return t / max(t.sum(), 1.0)
