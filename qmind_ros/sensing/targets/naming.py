"""An id for every target: its own if that is unique, and otherwise one that follows its place."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.sensing.frames import SECOND

RECALL_NS = 2 * SECOND  # a target that is back within this time has its old id again
MOST_RECALLED = 128
FOLLOWED, UNMOVED = 0.5, 0.1  # of the way to a usual neighbour


class Namer:
    """Those of the first list that has no ids are numbered in its order, from 0."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._names: list[str] = []  # of those that are followed, the last list's first
        self._places = np.empty((0, 3))
        self._lost_ns: list[int | None] = []

    def name(self, ids: Sequence[str], places: np.ndarray, now_ns: int) -> list[str]:
        counts, names = Counter(ids), list(ids)
        unnamed = [i for i, id_ in enumerate(ids) if counts[id_] > 1 or id_.lower() in ("", NONE)]
        if not (unnamed or self._names):
            return names
        self._keep(
            [i for i, ns in enumerate(self._lost_ns) if abs(now_ns - (ns or now_ns)) < RECALL_NS]
        )
        matches = self._match(places[unnamed], FOLLOWED)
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

    def is_rearranged(self, places: np.ndarray) -> bool:
        """Whether most of these stand where none stood."""
        return 2 * len(self._match(places, UNMOVED)) < len(places)

    def _keep(self, rows: list[int]) -> None:
        if len(rows) == len(self._names):
            return
        self._names, self._places = [self._names[i] for i in rows], self._places[rows]
        self._lost_ns = [self._lost_ns[i] for i in rows]

    def _match(self, places: np.ndarray, share: float) -> dict[int, int]:
        """Nearest pairs first. None is further apart than this share of the way to a neighbour."""
        if not (len(places) and self._names):
            return {}
        gaps = _distances(self._places, self._places)
        neighbours = np.where(gaps > 0, gaps, np.inf).min(axis=1)
        reach = share * np.maximum(neighbours, np.sort(neighbours)[len(neighbours) // 2])
        distances = _distances(places, self._places)
        new, old = np.nonzero(distances <= reach)
        order, matches, taken = distances[new, old].argsort(kind="stable"), {}, set()
        for i, j in zip(new[order].tolist(), old[order].tolist(), strict=True):
            if i not in matches and j not in taken:
                matches[i] = j
                taken.add(j)
        return matches


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    differences = a.T[:, :, None] - b.T[:, None]
    return np.sqrt(np.square(differences, out=differences).sum(axis=0))
