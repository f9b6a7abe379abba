"""Learning from the training data what working sensors look like."""

from itertools import pairwise

import numpy as np

from qmind_ros.belief.parameters import RANGE_MARGIN, Guard
from qmind_ros.belief.sequences import first_frames, lengths_of

STEP_MARGIN = 3.0  # times the greatest change in a frame
# What rests for this long, or for half its episode, in this share of frames is never called frozen.
REST_SECONDS = 1.0
RESTING_SHARE = 0.1


def fit_guard(
    values: np.ndarray, bounds: np.ndarray, input_of_value: np.ndarray, rate: float
) -> Guard:
    """A guard that trusts all of these frames (n, m), in the episodes that `bounds` marks."""
    fresh, lengths = first_frames(bounds), lengths_of(bounds)
    rest_frames = np.minimum(REST_SECONDS * rate, lengths / 2).repeat(lengths)
    episode = np.cumsum(fresh)
    m = values.shape[1]
    extremes, steps = np.tile([[-np.inf], [np.inf]], m), np.full(m, np.inf)
    present, changed = np.isfinite(values), np.zeros(values.shape, bool)
    for j in range(m):
        rows = np.flatnonzero(present[:, j])
        samples = values[rows, j]
        follows = np.diff(episode[rows], prepend=0) == 0
        change = np.abs(np.diff(samples, prepend=0.0))
        changed[rows, j] = ~follows | (change > 0)
        # The model ignores a constant, so no value of it can mislead.
        if len(rows) and (width := np.ptp(samples)):
            margin = RANGE_MARGIN * width
            extremes[:, j] = samples.min() - margin, samples.max() + margin
            steps[j] = STEP_MARGIN * change[follows].max(initial=0.0) or np.inf

    def longest_hold(columns: slice) -> float:
        rows = np.flatnonzero(present[:, columns].any(axis=1))
        return _longest_hold(rows, changed[rows, columns].sum(axis=1) > 0, rest_frames)

    edges = np.searchsorted(input_of_value, np.arange(input_of_value.max() + 2))
    inputs = [slice(*pair) for pair in pairwise(edges)]
    is_zero, is_other = values == 0, present & (values != 0)
    return Guard(
        extremes,
        steps,
        np.array([longest_hold(slice(j, j + 1)) for j in range(m)]),
        np.array([longest_hold(own) for own in inputs]),
        np.array([(is_zero[:, own].any(1) & ~is_other[:, own].any(1)).any() for own in inputs]),
    )


def _longest_hold(rows: np.ndarray, changed: np.ndarray, rest_frames: np.ndarray) -> float:
    """The most frames from a change to its last repeat; infinity for what often rests."""
    if not len(rows):
        return np.inf
    firsts = np.flatnonzero(changed)
    holds = rows[np.append(firsts[1:], len(rows)) - 1] - rows[firsts]
    resting = holds[holds >= rest_frames[rows[firsts]]].sum()
    return np.inf if resting >= RESTING_SHARE * len(rows) else float(holds.max())
