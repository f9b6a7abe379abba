"""What `COBRA` returns: a belief that takes one frame at a time, and the trace of a batch."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.belief.filter import RunningFilter
from qmind_ros.belief.kernels.jit import unchecked
from qmind_ros.belief.kernels.passes import filter_linear_frame
from qmind_ros.belief.parameters import Dynamics, LinearEvidence


class OnlineBelief:
    """The belief about one person, which starts at the prior."""

    def __init__(self, evidence: LinearEvidence, dynamics: Dynamics) -> None:
        self._filter = RunningFilter(dynamics)
        self._probs, self._coherence = dynamics.prior[0].copy(), 0.0
        self._shape = (evidence.weights.shape[2] - 1,)
        fixed = *self._filter.state[:3], evidence.weights[0], float(evidence.beta)
        examples = np.empty(self._shape), self._probs
        update = unchecked(filter_linear_frame, len(self._probs), *fixed, *examples)
        self._update = partial(update, *fixed)

    def update(self, frame: ArrayLike) -> np.ndarray:
        """Take in one frame (m,) and return the probabilities. A refused frame changes nothing."""
        try:
            values = np.asarray(frame, float, "C")
            if values.shape != self._shape:
                raise ValueError
        except (TypeError, ValueError):
            raise ValueError(f"A frame must be {self._shape[0]} numbers, not {frame!r}.") from None
        if (coherence := self._update(values, self._probs)) < 0:
            raise ValueError(f"A frame must be finite, and so must its evidence, not {frame!r}.")
        self._coherence = coherence
        return self._probs.copy()

    @property
    def probs(self) -> np.ndarray:
        """(d,) Born probabilities."""
        return self._probs.copy()

    @property
    def coherence(self) -> float:
        """Σ_{i≠j} |ρ_ij|"""
        return self._coherence

    @property
    def rho(self) -> np.ndarray:
        """(d, d) density matrix."""
        return self._filter.rho


PerSequence = np.ndarray | list[np.ndarray]


class BeliefTrace:
    """The belief at each frame: arrays (N, T, ...), or lists of (T_i, ...) if lengths differ."""

    def __init__(
        self, probs: PerSequence, coherence: PerSequence, find_rho: Callable[[], PerSequence]
    ) -> None:
        self.probs, self.coherence, self._find_rho = probs, coherence, find_rho

    @cached_property
    def rho(self) -> PerSequence:
        """Density matrices. They are 2d times the size of `probs`, so they are made on demand."""
        return self._find_rho()
