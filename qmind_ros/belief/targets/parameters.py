"""What training settles about a belief over targets. Nothing here needs numba."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from qmind_ros.belief.parameters import Limit

NONE = "none"
MOST_TARGETS = 64
FEATURES = 136  # of a target, from `kernels/geometry.py`
SIGNALS = 3  # of a target's context
CUE_WIDTHS = {"moves": 3, "points": 6, "steers": 6}  # a position, and then any direction
BUILT_IN = Path(__file__).with_name("built_in.npz")


@dataclass(frozen=True)
class TargetNetwork:
    """One network gives every target its log-odds against `none`, and its context.

    Its times are in seconds, so that one network serves any rate of frames.
    """

    first_layer: np.ndarray  # (units, features)
    second_layer: np.ndarray
    output_layer: np.ndarray  # (1 + SIGNALS, units)
    coupling: np.ndarray  # (SIGNALS, SIGNALS): the symmetric and antisymmetric parts of K, summed
    memory_seconds: float  # in which tempering forgets all but 1/e of the evidence
    coherence_seconds: float  # likewise for dephasing; 0 is the limit g = 1
    power: float = 1.0  # on the probabilities that are published, and never fed back

    @property
    def kind(self) -> Limit:
        rotates = self.coupling.any()
        return "bayes" if not rotates else "full" if self.coherence_seconds else "incoherent"

    @cached_property
    def layers(self) -> list[np.ndarray]:
        return [self.first_layer, self.second_layer, self.output_layer]

    @cached_property
    def exponent(self) -> np.ndarray:
        """−i K"""
        return 0.5 * (self.coupling - self.coupling.T) - 0.5j * (self.coupling + self.coupling.T)


def built_in() -> TargetNetwork:
    """The network that was learned from simulated people, by `training/targets/built_in.py`."""
    with np.load(BUILT_IN) as stored:
        return TargetNetwork(**{name: array.astype(float)[()] for name, array in stored.items()})
