"""Frames with their targets, as arrays. The number of targets may differ from frame to frame."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.sequences import bounds_of, lengths_of
from qmind_ros.belief.targets.parameters import CUE_WIDTHS


class Scenes(NamedTuple):
    """Frame t has the rows from bounds[t] to bounds[t + 1], one for each target. z is up."""

    views: np.ndarray  # (T, V, 15): every way to take one cue of each kind
    periods: np.ndarray  # (T,) seconds
    fresh: np.ndarray  # (T,) whether the frame starts an episode
    places: np.ndarray  # (rows, 3)
    bounds: np.ndarray
    previous: np.ndarray  # (rows,) the target's place in the frame before, or −1

    @property
    def counts(self) -> np.ndarray:
        return lengths_of(self.bounds)

    def cut(self, start: int, end: int) -> "Scenes":
        """Some of the frames, as an episode of their own."""
        bounds = self.bounds[start : end + 1]
        rows, fresh = slice(bounds[0], bounds[-1]), np.arange(len(bounds) - 1) == 0
        frames = self.views[start:end], self.periods[start:end], fresh
        return Scenes(*frames, self.places[rows], bounds - bounds[0], self.previous[rows])


def join_scenes(parts: Sequence[Scenes]) -> Scenes:
    joined = Scenes(*map(np.concatenate, zip(*parts, strict=True)))
    return joined._replace(bounds=bounds_of(np.concatenate([part.counts for part in parts])))


def as_views(values: np.ndarray, cues: tuple[str, ...]) -> np.ndarray:
    """(T, V, 15), from the frames (T, m) of inputs with these cues."""
    padded = np.full((len(values), values.shape[1] + 1), np.nan)
    padded[:, :-1] = values
    return padded.take(_view_columns(cues), axis=1)


@lru_cache
def _view_columns(cues: tuple[str, ...]) -> np.ndarray:
    edges = bounds_of([CUE_WIDTHS[cue] for cue in cues]).tolist()
    choices = [
        [[*range(edges[i], edges[i + 1])] for i, cue in enumerate(cues) if cue == kind]
        or [[-1] * width]
        for kind, width in CUE_WIDTHS.items()
    ]
    # A command is for what moves. With no such cue, it is for the origin of its own frame.
    return np.array(
        [
            moves + points + (moves if "moves" in cues else steers[:3]) + steers[3:]
            for moves, points, steers in itertools.product(*choices)
        ]
    )
