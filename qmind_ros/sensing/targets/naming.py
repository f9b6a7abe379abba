"""An id for every target: its own if that is unique, and otherwise one that follows its place."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.sensing.frames import SECOND
from qmind_ros.spelling import folded

RECALL_NS = 2 * SECOND  # a target that is back within this time has its old id again
MOST_RECALLED = 128


class Namer:
    """Those of the first list that has no ids are numbered in its order, from 0."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._names: list[str] = []  # of those that are followed, the last list's first
        self._places = np.empty((0, 3))
        self._lost_ns: list[int | None] = []

    def name(self, ids: Sequence[str], places: np.ndarray, now_ns: int) -> list[str]:
        counts, names = Counter(ids), list(ids)
        unnamed = [i for i, id_ in enumerate(ids) if counts[id_] > 1 or folded(id_) in ("", NONE)]
        if not (unnamed or self._names):
            return names
        self._keep(
            [i for i, ns in enumerate(self._lost_ns) if abs(now_ns - (ns or now_ns)) < RECALL_NS]
        )
        matches = self._match(places[unnamed])
        for place, i in enumerate(unnamed):
            if place in matches:
                names[i] = self._names[matches[place]]
            else:
                names[i] = f"{ids[i]}#" * bool(ids[i]) + str(next(self._numbers))
        self._keep(sorted({*range(len(self._names))} - {*matches.values()})[:MOST_RECALLED])
        self._names = [names[i] for i in unnamed] + self._names
        self._places = np.concatenate([places[unnamed], self._places])
        self._lost_ns = [None] * len(unnamed) + [ns or now_ns for ns in self._lost_ns]
        return names

    def _keep(self, rows: list[int]) -> None:
        self._names, self._places = [self._names[i] for i in rows], self._places[rows]
        self._lost_ns = [self._lost_ns[i] for i in rows]

    def _match(self, places: np.ndarray) -> dict[int, int]:
        """Nearest pairs first. None is further apart than half the way to a usual neighbour."""
        if not (len(places) and self._names):
            return {}
        gaps = _distances(self._places, self._places)
        neighbours = np.where(gaps > 0, gaps, np.inf).min(axis=1)
        reach = 0.5 * np.maximum(neighbours, np.sort(neighbours)[len(neighbours) // 2])
        distances = _distances(places, self._places)
        new, old = np.nonzero(distances <= reach)
        order, matches, taken = distances[new, old].argsort(kind="stable"), {}, set()
        for i, j in zip(new[order].tolist(), old[order].tolist(), strict=True):
            if i not in matches and j not in taken:
                matches[i] = j
                taken.add(j)
        return matches


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    differences = a[:, None] - b
    return np.sqrt(np.einsum("ijk,ijk->ij", differences, differences))
