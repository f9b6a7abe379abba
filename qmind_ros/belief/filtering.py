"""Running filters over features."""

from collections.abc import Callable, Sequence

import numpy as np

from qmind_ros.belief.kernels import passes, records
from qmind_ros.belief.kernels.jit import bound, compiled
from qmind_ros.belief.member import Member


class Filters:
    """Members of one shape that read the same frames. What they read is averaged."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._dynamics = [member.dynamics for member in members]
        self.dimension, self.outcomes = self._dynamics[0].dimension, self._dynamics[0].outcomes
        first_layers = np.ascontiguousarray([member.first_layer for member in members], float)
        self._parameters = (
            records.exponents(np.array([dynamics.generators for dynamics in self._dynamics])),
            np.ascontiguousarray([dynamics.operators for dynamics in self._dynamics]),
            first_layers,
            _lone_features(first_layers),
            np.ascontiguousarray([member.second_layer for member in members], float),
        )

    def start(self) -> "Running":
        exponents, _, first_layers, *_ = self._parameters
        contexts = np.zeros(exponents.shape[:2])
        contexts[:, 0] = 1.0
        filters, units = records.new_filters(self._dynamics), np.empty(first_layers.shape[1])
        filters["frame"]["rho"] = filters["prior"][:, None] * filters["one"]
        return Running((filters, contexts, *self._parameters, units), self.dimension, self.outcomes)


class Running:
    """A belief, which each call carries on from where the last one left it."""

    def __init__(self, arrays: tuple[np.ndarray, ...], dimension: int, outcomes: int) -> None:
        self._arrays, self._dimension, self._outcomes = arrays, dimension, outcomes
        self._no_rhos = np.empty((0, dimension, dimension), complex)

    @property
    def rho(self) -> np.ndarray:
        """The first member's density matrix."""
        return self._arrays[0]["frame"]["rho"][0].copy()

    def advance(
        self, features: np.ndarray, fresh: np.ndarray, rhos: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities (n, K) and coherence (n,), starting from the prior at each fresh frame."""
        probs, coherence = np.empty((len(fresh), self._outcomes)), np.empty(len(fresh))
        run = compiled(passes.filter_frames, self._dimension)
        rhos = self._no_rhos if rhos is None else rhos
        if not run(*self._arrays, features, fresh, probs, coherence, rhos):
            raise ValueError("A frame is not finite, or so large that its evidence overflows.")
        return probs, coherence

    def stepper(
        self, features: np.ndarray, fresh: np.ndarray, probs: np.ndarray, coherence: np.ndarray
    ) -> Callable[[], bool]:
        """`advance` by one frame, on the caller's buffers of one row. False refuses the frame."""
        buffers = features, fresh, probs, coherence, self._no_rhos
        return bound(passes.filter_frames, self._dimension, *self._arrays, *buffers)


def _lone_features(first_layers: np.ndarray) -> np.ndarray:
    """Without this shortcut, the context tanh(β x) of m features would take m² products."""
    used = first_layers != 0
    used[:, 0] = True  # so that every feature that is not finite shows in the evidence
    return np.where(used.sum(axis=2) == 1, used.argmax(axis=2), -1)
