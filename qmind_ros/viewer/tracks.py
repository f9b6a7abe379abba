"""Columns of numbers over time, and how any stretch of them becomes a few points to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from qmind_ros.belief.sequences import bounds_of

BUCKETS = 600
HEIGHT = 1000  # what the top of a column's range is sent as
_RANGE_ROWS = 20_000


@dataclass(frozen=True)
class Track:
    times: np.ndarray  # (n,), rising
    values: np.ndarray  # (n, k), NaN where missing
    bounds: np.ndarray  # of the episodes, between which no line is drawn

    @classmethod
    def of(cls, episodes: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        times, values = zip(*episodes, strict=True)
        bounds = bounds_of([len(each) for each in times])
        return cls(np.concatenate(times), np.concatenate(values, dtype=np.float32), bounds)

    def parts(self) -> Iterator[np.ndarray]:
        return (self.values[first:end] for first, end in pairwise(self.bounds))

    @cached_property
    def ranges(self) -> np.ndarray:
        """(2, k) of each column, which a few wild samples do not widen."""
        ranges = np.tile([[-1.0], [1.0]], self.values.shape[1])
        for index, column in enumerate(self.values[:: 1 + len(self.times) // _RANGE_ROWS].T):
            if len(known := column[np.isfinite(column)]):
                low, high = np.quantile(known, [0.001, 0.999])
                low, high = (low, high) if low < high else (known.min(), known.max())
                ranges[:, index] = (low, high) if low < high else (low - 1, high + 1)
        return ranges

    def at(self, time: float, within: float) -> list[float | None] | None:
        row = int(self.times.searchsorted(time + within / 2)) - 1
        if row < 0 or time - self.times[row] > within:
            return None
        return [None if value != value else value for value in self.values[row].tolist()]

    def window(self, start: float, end: float, ranges: np.ndarray) -> dict[str, Any]:
        """Points for the first columns, one for each of `ranges`. No peak and no gap is lost."""
        first, last = self.times.searchsorted([start, end])
        first, last = max(first - 1, 0), min(last + 1, len(self.times))
        times, values = self.times[first:last], self.values[first:last, : ranges.shape[1]]
        heads, breaks = np.arange(len(times)), self.bounds[1:-1] - first
        breaks = breaks[(breaks > 0) & (breaks < len(times))]
        breaks = breaks[times[breaks] - times[breaks - 1] > (end - start) / BUCKETS / 2]
        if is_dense := len(times) > 2 * BUCKETS:
            heads = times.searchsorted(np.linspace(times[0], times[-1], BUCKETS, endpoint=False))
            heads = np.union1d(heads, breaks)
        low, high = (each.reduceat(values, heads) for each in (np.fmin, np.fmax))
        lacks = np.logical_or.reduceat(np.isnan(values), heads)
        x, y = times[heads], low
        if is_dense:
            x, y = x.repeat(2), np.stack([low, high], axis=1).reshape(-1, low.shape[1])
        cuts = heads.searchsorted(breaks) * (1 + is_dense)
        heights = np.clip((y - ranges[0]) / (ranges[1] - ranges[0]), 0, 1) * HEIGHT
        heights = np.insert(np.nan_to_num(heights, nan=-1).round().astype(int), cuts, -1, axis=0)
        return {
            "x": np.insert(x, cuts, x[cuts]).round(5).tolist(),
            "y": heights.T.tolist(),  # −1 where there is nothing to draw
            "buckets": np.transpose(
                [times[heads], times[np.append(heads[1:], len(times)) - 1]]
            ).tolist(),
            "missing": [np.flatnonzero(column).tolist() for column in lacks.T],
        }
