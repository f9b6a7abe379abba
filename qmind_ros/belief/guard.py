"""Frames with their wild and frozen samples taken out, and what was wrong with those."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels import trust
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.trust import (
    FROZEN,
    MISSING,
    PARTLY_FROZEN,
    SETTLING,
    UNFAMILIAR,
    WILD,
    ZEROS,
)
from qmind_ros.belief.parameters import Guard
from qmind_ros.belief.sequences import as_rows

FREEZE_SECONDS = 0.25  # the least for which a sensor must hold still to be called frozen
_CAUSES = {
    PARTLY_FROZEN: "{} is frozen",
    WILD: "{} is far from anything in training",
    UNFAMILIAR: "{} is far from anything in training; check its unit and its noise",
    FROZEN: "its values are frozen",
    ZEROS: "it sends only zeros",
}


class Guarded(NamedTuple):
    values: np.ndarray  # (n, m), NaN where missing or not trusted
    verdicts: np.ndarray  # (n, inputs): constants of `kernels.trust`
    culprits: np.ndarray  # (n, inputs): the value that a verdict is about
    familiarity: np.ndarray  # (n,)

    @property
    def blocks(self) -> np.ndarray:
        """(n,) whether the frame may bring neither a question nor a commitment."""
        vetoes = np.isin(self.verdicts, (SETTLING, UNFAMILIAR)).sum(axis=1) > 0
        return vetoes | (self.verdicts.min(axis=1) >= MISSING)


def describe(verdict: int, culprit: str) -> str:
    """What is wrong with an input; empty if nothing is."""
    return _CAUSES.get(verdict, "").format(culprit)


class RunningGuard:
    """A guard's memory of one episode, which each call carries on."""

    def __init__(self, guard: Guard, input_of_value: np.ndarray, rate: float) -> None:
        self._width, self._inputs = len(input_of_value), len(guard.input_hold)
        self._check = compiled(trust.check_frames)
        self._arguments = (
            np.column_stack([*guard.value_bounds, guard.value_step, guard.value_hold]),
            np.column_stack([guard.input_hold, guard.input_zeros]),
            np.searchsorted(input_of_value, np.arange(self._inputs + 1)),
            FREEZE_SECONDS * rate,
            np.zeros((self._width, 2)),
            np.zeros((self._inputs, trust.INPUT_MEMORY)),
        )

    def advance(self, values: np.ndarray, fresh: np.ndarray) -> Guarded:
        """`fresh` says of each frame whether it is an episode's first."""
        values, shape = as_rows(values, len(fresh), self._width).copy(), (len(fresh), self._inputs)
        out = Guarded(values, np.empty(shape, int), np.empty(shape, int), np.empty(len(fresh)))
        self._check(*self._arguments, fresh, *out)
        return out
