"""A belief over any number of targets, as the few by which it is decided: ranks in place of ids."""

from collections.abc import Sequence

import numpy as np

from qmind_ros.belief.targets.parameters import NONE

RANKS = ("likeliest", "second", "third", "fourth", "another", NONE)
LISTED, ANOTHER, NO_ONE = 4, 4, 5  # how many have a rank to themselves, and the last two columns
IDLE = 0.5  # a person is after no target while `none` is more probable than this
WAIT = "wait"  # the action while `none` leads


def shortlist(probabilities: Sequence[float], first: int | None = None) -> list[int]:
    """The places of the likeliest targets. One may be put `first`, however unlikely it is."""
    order = sorted(range(len(probabilities) - 1), key=probabilities.__getitem__, reverse=True)
    if first is not None:
        order.remove(first)
        order.insert(0, first)
    return order[:LISTED]


def by_rank(probabilities: Sequence[float], places: Sequence[int]) -> np.ndarray:
    listed, none = [probabilities[place] for place in places], probabilities[-1]
    another = max(1.0 - sum(listed) - none, 0.0)
    return np.array([*listed, *[0.0] * (LISTED - len(listed)), another, none])


def rank_of(place: int, places: Sequence[int], targets: int) -> int:
    """The column of a target, or of `none`, whose place follows theirs."""
    return NO_ONE if place == targets else places.index(place) if place in places else ANOTHER
