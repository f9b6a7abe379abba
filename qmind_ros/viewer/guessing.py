"""Guessing a stretch's label from others, quickly enough to do again after each key.

Unlike the filter, this sees a whole stretch at once. It is a kernel ridge regression, whose guess
for each labelled stretch with that one left out has a closed form.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

PARTS = 4  # of a stretch, each with its own mean
RIDGE = 0.03
_MOST_FRAMES = 400


def describe(values: np.ndarray) -> np.ndarray:
    """From a stretch's frames (T, m) to (PARTS + 3) m numbers, NaN for a value that it lacks."""
    values = values[:: 1 + len(values) // _MOST_FRAMES].astype(float)
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        values = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0))
    parts = np.array_split(values.repeat(PARTS, axis=0), PARTS)
    steps = np.diff(values, axis=0, prepend=values[:1])
    spreads = values.std(axis=0), np.abs(steps).mean(axis=0), np.ptp(values, axis=0)
    return np.concatenate([*(part.mean(axis=0) for part in parts), *np.sqrt(spreads)])


def guess(
    examples: Sequence[np.ndarray], labels: np.ndarray, others: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each intent's score, from about 0 to 1: for the examples held out, and for the others."""
    every = np.ma.masked_invalid([*examples, *others])
    points = ((every - every.mean(axis=0)) / every.std(axis=0)).filled(0.0).clip(-4, 4)
    squares = cdist(points, points[: len(examples)], "sqeuclidean") / points.shape[1]
    kernel = np.exp(-squares / 2)
    inverse = np.linalg.inv(kernel[: len(examples)] + RIDGE * np.eye(len(examples)))
    truth = np.eye(labels.max() + 1)[labels]
    weights = inverse @ truth
    return truth - weights / inverse.diagonal()[:, None], kernel[len(examples) :] @ weights
