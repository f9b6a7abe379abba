"""From logits and context to a density matrix, and its Born probabilities."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels import passes, records
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.parameters import Dynamics


class Trace(NamedTuple):
    probs: np.ndarray  # (n, K)
    coherence: np.ndarray  # (n,)


class RunningFilter:
    """A belief, which each call carries on from where the last one left it."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._members, self._d = dynamics.prior.shape
        self._signals, self._hypotheses = dynamics.generators.shape[1] - 1, dynamics.hypotheses
        contexts = np.zeros((self._members, 1 + self._signals))
        contexts[:, 0] = 1.0
        self.state = new_filters(dynamics), contexts, dynamics.exponents, dynamics.readout
        self._run = compiled(passes.filter_frames, self._d)
        self._unmasked, self._has_masked = np.empty((0, self._d), bool), False
        self._no_rhos = np.empty((0, self._d, self._d), complex)

    @property
    def rho(self) -> np.ndarray:
        """The first member's density matrix."""
        return self.state[0]["frame"]["rho"][0].copy()

    def advance(
        self,
        logits: np.ndarray,
        context: np.ndarray,
        fresh: np.ndarray,
        present: np.ndarray | None = None,
        rhos: np.ndarray | None = None,
    ) -> Trace:
        """The members' mean belief after each frame. A `fresh` frame starts from the prior.

        `present` (n, d) leaves hypotheses out: they have no probability, and the others go on as a
        smaller filter would. One that comes back gets its share of the prior. `rhos` is written.
        """
        n, d = len(fresh), self._d
        wanted = (self._members, n, d), (self._members, n, self._signals)
        if (logits.shape, context.shape) != wanted:
            shapes = logits.shape, context.shape
            raise ValueError(f"Logits and context must have the shapes {wanted}, not {shapes}.")
        if present is not None and (present.shape != (n, d) or not present.any(axis=1).all()):
            raise ValueError(f"The mask must have the shape {n, d}, and no empty row.")
        if rhos is not None and rhos.shape != (n, d, d):
            raise ValueError(f"The density matrices must have the shape {n, d, d}.")
        trace = Trace(np.empty((n, self._hypotheses)), np.empty(n))
        if present is not None:
            self._has_masked = True
        else:  # those that an earlier call left out come back
            present = np.ones((n, d), bool) if self._has_masked else self._unmasked
        rhos = self._no_rhos if rhos is None else rhos
        if not self._run(*self.state, logits, context, fresh, present, *trace, rhos):
            raise ValueError("A frame is not finite, or so large that its evidence overflows.")
        return trace


def new_filters(dynamics: Dynamics) -> np.ndarray:
    """A record for each member, whose belief is its prior."""
    members, d = dynamics.prior.shape
    filters = records.allocate(members, records.filter_type(d))
    for name in ("prior", "dephasing", "leak", "tempering", "rotates"):
        filters[name] = getattr(dynamics, name)
    filters["one"], filters["whole_prior"] = records.identity(d), dynamics.prior
    filters["frame"]["rho"] = dynamics.prior[:, None] * records.identity(d)
    return filters
