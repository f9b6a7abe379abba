"""How much each frame counts, in the loss and in every score."""

from collections.abc import Sequence

import numpy as np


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
