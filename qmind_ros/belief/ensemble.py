"""A trained filter: an encoder, the members whose beliefs are averaged, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.encoder import Encoder
from qmind_ros.belief.member import Member

POWERS = (0.01, 4.0)


class Calibration(NamedTuple):
    """Forgetting's two operations, applied to what is published and never fed back."""

    base_rates: np.ndarray  # (K,)
    power: float = 1.0
    floor: float = 0.0


class Trace(NamedTuple):
    probs: np.ndarray  # (T, K)
    coherence: np.ndarray  # (T,)


@dataclass(frozen=True)
class Ensemble:
    """Its state is the direct sum of the members' density matrices, each with an equal share."""

    encoder: Encoder
    members: tuple[Member, ...]
    calibration: Calibration

    def trace(self, episodes: Sequence[np.ndarray]) -> list[Trace]:
        """The beliefs over each episode's frames (T, m), which are NaN where missing."""
        # Imported here, so that a node which only reads the model file never loads numba.
        from qmind_ros.belief.reading import trace_episodes

        return trace_episodes(self, episodes)
