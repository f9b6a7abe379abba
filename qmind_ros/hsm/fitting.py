"""Fit a structure to several tables at once, by maximum likelihood from many starts."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, xlogy

from qmind_ros.hsm.sequences import AnswerSequences, Transcript
from qmind_ros.hsm.structure import Structure

# A G² below this is an exact fit, which no further start can better.
EXACT = 1e-4
LAPSE_RANGE = (0.002, 0.9)
_STEP = 1e-7


class Counts(NamedTuple):
    """How often each combination of answers was given to `questions`, asked in that order."""

    questions: tuple[int, ...]
    counts: np.ndarray  # one axis for each question
    after: Transcript = ()  # what these people had already answered
    state: int = 0  # which state they started from


class Fit(NamedTuple):
    structure: Structure
    g2: float
    states: np.ndarray  # (Z, D)
    projectors: np.ndarray  # (all answers, D, D)
    lapse: float


def deviances(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each cell's share of G², against the saturated model."""
    return 2 * np.maximum(xlogy(counts, counts / expected.clip(min=1e-30)) - counts + expected, 0)


class Likelihood:
    """G² as a sum of squares, so that Gauss-Newton steps can minimise it."""

    def __init__(
        self, structure: Structure, tables: Sequence[Counts], states: int = 1, lapses: bool = False
    ) -> None:
        self._structure, self._states, self._lapses = structure, states, lapses
        self._amplitudes = 2 * states * structure.dimension
        self.size = self._amplitudes + structure.angle_count + lapses
        places: dict[Transcript, int] = {}
        cells = []
        for questions, counts, after, state in tables:
            for answers in product(*map(range, counts.shape)):
                history = after + tuple(zip(questions, answers, strict=True))
                cells.append(
                    [*(places.setdefault(h, len(places)) for h in (history, after)), state]
                )
        self._history, self._after, self._state = np.array(cells).T
        self._sequences = AnswerSequences(list(places), [len(r) for r in structure.ranks], lapses)
        self.counts = np.concatenate([table.counts.ravel() for table in tables])
        self._totals = np.concatenate([np.full(t.counts.size, t.counts.sum()) for t in tables])

    def expected_counts(self, states: np.ndarray, projectors: np.ndarray) -> np.ndarray:
        """What a model with no lapses predicts, in the order of `counts`."""
        return self._expected(states[None], projectors[None], np.zeros(1))[0]

    def fit(self, starts: int, rng: np.random.Generator, steps: int = 60) -> Fit:
        """The best of `starts` short descents, run on to convergence."""
        best, least = self._start(rng), np.inf
        for _ in range(starts):
            point, g2 = self._descend(self._start(rng), steps, 1e-4)
            if g2 < least:
                best, least = point, g2
            if least < EXACT:
                break
        best, least = self._descend(best, 4 * steps, 1e-7)
        states, projectors, lapse = self._unpack(best[None])
        return Fit(self._structure, least, states[0], projectors[0], float(lapse[0]))

    def free_parameters(self, rng: np.random.Generator) -> int:
        """How many parameters these tables can tell apart: the rank of the Jacobian."""
        _, slopes = self._slopes(self._start(rng))
        strengths = np.linalg.svd(slopes / self._totals[:, None], compute_uv=False)
        return int((strengths > 1e-5 * strengths[0]).sum())

    def _start(self, rng: np.random.Generator) -> np.ndarray:
        point = rng.normal(size=self.size)
        point[self._amplitudes :] *= 0.6
        if self._lapses:
            point[-1] = -1.5
        return point

    def _descend(self, start: np.ndarray, steps: int, tolerance: float) -> tuple[np.ndarray, float]:
        found = least_squares(
            lambda point: self._residuals(self._expected(*self._unpack(point[None]))[0]),
            start,
            self._jacobian,
            ftol=tolerance,
            gtol=1e-6,
            max_nfev=steps,
        )
        return found.x, 2 * float(found.cost)

    def _unpack(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts = points[:, : self._amplitudes].reshape(len(points), self._states, -1, 2)
        states = parts[..., 0] + 1j * parts[..., 1]
        states /= np.linalg.norm(states, axis=-1, keepdims=True)
        angles = points[:, self._amplitudes : self.size - self._lapses]
        lapse = np.interp(expit(points[:, -1]), (0, 1), LAPSE_RANGE) * self._lapses
        return states, self._structure.projectors(self._structure.unitaries(angles)), lapse

    def _expected(
        self, states: np.ndarray, projectors: np.ndarray, lapse: np.ndarray
    ) -> np.ndarray:
        chances = self._sequences.probabilities(states, projectors, lapse)
        given = chances[:, self._history, self._state] / chances[:, self._after, self._state]
        return (self._totals * given).clip(min=1e-30)

    def _residuals(self, expected: np.ndarray) -> np.ndarray:
        return np.sign(expected - self.counts) * np.sqrt(deviances(self.counts, expected))

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expected counts and their derivatives, by differences taken in one batch."""
        expected = self._expected(
            *self._unpack(point + _STEP * np.eye(self.size + 1, self.size, -1))
        )
        return expected[0], (expected[1:] - expected[0]).T / _STEP

    def _jacobian(self, point: np.ndarray) -> np.ndarray:
        expected, slopes = self._slopes(point)
        residuals, misfit = self._residuals(expected), 1 - self.counts / expected
        # The quotient is 0/0 where a cell fits, so its limit is used there.
        chain = np.divide(misfit, residuals, out=expected**-0.5, where=np.abs(misfit) > 1e-4)
        return chain[:, None] * slopes
