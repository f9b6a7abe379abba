"""What `COBRA` returns: a belief that takes one frame at a time, and the trace of a batch."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.belief.filtering import Filters
from qmind_ros.belief.member import Member


class OnlineBelief:
    """The belief about one person, which starts at the prior."""

    def __init__(self, member: Member) -> None:
        self._running = Filters([member]).start()
        features, probs = np.ones((1, member.first_layer.shape[1])), member.dynamics.prior.copy()
        self._frame, self._probs, self._coherence = features[0, :-1], probs, np.zeros(1)
        self._step = self._running.stepper(
            features, np.zeros(1, bool), probs[None], self._coherence
        )
        self._width = len(self._frame)

    def update(self, frame: ArrayLike) -> np.ndarray:
        """Take in one frame (m,) and return the probabilities. A refused frame changes nothing."""
        try:
            if len(frame) != self._width:  # type: ignore[arg-type]
                raise ValueError
            self._frame[...] = frame
        except (TypeError, ValueError):
            raise ValueError(f"A frame must be {self._width} numbers, not {frame!r}.") from None
        if not self._step():
            raise ValueError(f"A frame must be finite, and so must its evidence, not {frame!r}.")
        return self._probs.copy()

    @property
    def probs(self) -> np.ndarray:
        """(d,) Born probabilities."""
        return self._probs.copy()

    @property
    def coherence(self) -> float:
        """Σ_{i≠j} |ρ_ij|"""
        return self._coherence.item()

    @property
    def rho(self) -> np.ndarray:
        """(d, d) density matrix."""
        return self._running.rho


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
