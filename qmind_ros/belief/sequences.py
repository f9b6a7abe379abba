"""Sequences of any lengths, laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CHUNK_FRAMES, CHUNK_FEATURES = 4096, 2**20


@dataclass(frozen=True)
class Batch:
    frames: np.ndarray  # (n, m)
    labels: np.ndarray  # (n,), −1 where unknown
    weights: np.ndarray  # (n,): each frame's share of the loss
    bounds: np.ndarray  # sequence s is frames bounds[s] to bounds[s + 1]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def select(self, sequences: np.ndarray) -> "Batch":
        """Some of the sequences, with their weights scaled to sum to one."""
        rows, bounds = rows_between(self.bounds[sequences], self.bounds[sequences + 1])
        weights = self.weights[rows]
        return Batch(self.frames[rows], self.labels[rows], weights / weights.sum(), bounds)


def bounds_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=bounds[1:])
    return bounds


def lengths_of(bounds: np.ndarray) -> np.ndarray:
    return bounds[1:] - bounds[:-1]


def rows_between(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each range in turn, and their bounds."""
    bounds = bounds_of(ends - starts)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts), bounds


def rising_weights(bounds: np.ndarray) -> np.ndarray:
    """ω ∝ t, summing to one in each sequence."""
    lengths = lengths_of(bounds)
    t = np.arange(1.0, bounds[-1] + 1) - bounds[:-1].astype(float).repeat(lengths)
    return t * (2 / (lengths * (lengths + 1))).repeat(lengths)


def first_frames(bounds: np.ndarray) -> np.ndarray:
    """Whether each frame starts a sequence."""
    fresh = np.zeros(bounds[-1], bool)
    fresh[bounds[:-1]] = True
    return fresh


def chunks(frames: int, width: int) -> list[slice]:
    """Features, `width` to a frame, are ten times the size of frames, so few are made at a time."""
    step = min(CHUNK_FRAMES, CHUNK_FEATURES // width)
    return [slice(start, start + step) for start in range(0, frames, step)]


def as_rows(values: np.ndarray, count: int, width: int) -> np.ndarray:
    """Frames as the kernels take them. Those check no index, so this checks the shape."""
    rows = np.ascontiguousarray(values, float)
    if rows.shape != (count, width):
        raise ValueError(f"Frames must have the shape {count, width}, not {rows.shape}.")
    return rows
