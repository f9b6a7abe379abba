"""Three classical ways to tell the target, each fitted for the least log loss on training data.

They follow our reading of Dragan and Srinivasa (2013) and of Jain and Argall (2019), not their
code.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.special import logsumexp

from benchmarks.targets.sets import Reach, decision_cost

Features = Callable[[Reach], np.ndarray]  # (T, n, k): the logits are a weighted sum of them
MEMORIES = (0.0, 0.3, 0.6, 0.8, 0.9, 0.97, 1.0)  # the share of the log belief that a frame keeps


def distances(reach: Reach, is_relative: bool) -> np.ndarray:
    """In the set's own unit, or as a share of the mean at the start."""
    lengths = np.linalg.norm(reach.places - reach.positions[:, None], axis=2)
    return lengths / lengths[0].mean() if is_relative else lengths


def nearest(is_relative: bool) -> Features:
    return lambda reach: distances(reach, is_relative)[..., None]


def least_detour(is_relative: bool) -> Features:
    """The path so far is the same for every target, and drops out."""

    def features(reach: Reach) -> np.ndarray:
        lengths = distances(reach, is_relative)
        return (lengths - lengths[0])[..., None]

    return features


def recursive_bayes(is_relative: bool, memory: float) -> Features:
    def features(reach: Reach) -> np.ndarray:
        ways, columns = reach.places - reach.positions[:, None], [distances(reach, is_relative)]
        steps = np.diff(reach.positions, axis=0, prepend=reach.positions[:1])
        for vectors in (steps, reach.directions, reach.commands):
            if vectors is not None:
                sizes = np.linalg.norm(ways, axis=2) * np.linalg.norm(vectors, axis=1)[:, None]
                cosines = np.einsum("tnk,tk->tn", ways, vectors) / (sizes + 1e-12)
                columns.append(np.arccos(cosines.clip(-1, 1)))
        return lfilter([1], [1, -memory], np.stack(columns, axis=2), axis=0)

    return features


RIVALS = {
    "Nearest target": [nearest(each) for each in (False, True)],
    "Least detour, after Dragan": [least_detour(each) for each in (False, True)],
    "Recursive Bayes, after Jain": [recursive_bayes(r, m) for r in (False, True) for m in MEMORIES],
}


def fit(features: Features, reaches: Sequence[Reach]) -> tuple[float, np.ndarray]:
    """The least log loss, and its weights. The problem is convex."""
    tables = [features(reach) for reach in reaches]
    rows = np.concatenate([table.reshape(-1, table.shape[2]) for table in tables])
    counts = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
    firsts, scale = np.cumsum(counts) - counts, rows.std(axis=0)
    truth = firsts + np.concatenate([np.full(len(r.seconds), r.meant) for r in reaches])
    times = [np.arange(1.0, len(table) + 1) for table in tables]
    weights = np.concatenate([t / t.sum() for t in times]) / len(times)
    rows = rows / scale

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows @ theta
        logits -= np.maximum.reduceat(logits, firsts).repeat(counts)
        logits -= np.log(np.add.reduceat(np.exp(logits), firsts)).repeat(counts)
        gradient = (np.exp(logits) * weights.repeat(counts)) @ rows - weights @ rows[truth]
        return -weights @ logits[truth], gradient

    best = minimize(loss, np.zeros(rows.shape[1]), jac=True)
    return best.fun, best.x / scale


def rival_cost(name: str, train: Sequence[Reach], test: Sequence[Reach]) -> float:
    fits = [(*fit(features, train), features) for features in RIVALS[name]]
    _, theta, features = min(fits, key=lambda each: each[0])
    costs = []
    for reach in test:
        logits = features(reach) @ theta
        confidence = np.exp(logits.max(axis=1) - logsumexp(logits, axis=1))
        costs.append(decision_cost(confidence, logits.argmax(axis=1) == reach.meant))
    return float(np.mean(costs))
