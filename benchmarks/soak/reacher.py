"""Visitors who reach for parts on a table, where other parts come and go."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from support.targets import HOME, TABLE, marker_array

from benchmarks.soak.visitor import HAND, Fault, Sample, Visitor
from qmind_ros.demo.person import RATE, Person, smooth_step
from qmind_ros.demo.recording import PAUSE_SECONDS

TARGETS_TASK = f"""\
targets: {{topic: /objects}}
rate: {RATE}
episode_gap: 0.5
stale_after: 1.0
inputs:
  hand: {{topic: "/people/{{person}}/hand", cue: moves}}
actions:
  assist: {{right: 0, wrong: 1}}
  ask: 0.2
"""
FAULTS = {
    "NaN burst": Fault((HAND,), lambda x, *_: x * math.nan, 0),
    "dead topic": Fault((HAND,), lambda *_: None),
    "frozen sensor": Fault((HAND,), lambda _, first, __: first),
    "zeros": Fault((HAND,), lambda x, *_: 0 * x, 0),
    "another frame_id": Fault((HAND,), lambda x, *_: x, 0),
}


class Reacher(Visitor):
    inputs, faults = (HAND,), FAULTS

    def is_served_by(self, commitment: Any) -> bool:
        return commitment.target == self.intent

    def _act(self, _: Person) -> Iterator[Sample]:
        random = self._random
        for target in random.choice([*TABLE], random.integers(2, 20)).tolist():
            self.intent = str(target)
            share = smooth_step(np.linspace(-0.3, 1.3, 3 * RATE).clip(0, 1))[:, None]
            hand = HOME + share * np.subtract(TABLE[target], HOME)
            yield from self._trial({HAND: random.normal(hand, 0.002)})
            yield from [Sample({})] * round(PAUSE_SECONDS * RATE)


def table(seconds: float) -> object:
    """Behind the parts that are wanted, a conveyor brings one with a new id every five seconds."""
    turn, age = divmod(seconds, 5)
    passing = {100 + int(turn) % 10**6: (1.2, age / 2.5 - 1, 0.0)}
    return marker_array(seconds, TABLE | passing, "base_link")
