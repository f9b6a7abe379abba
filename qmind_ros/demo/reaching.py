"""The demo of targets: a simulated hand over a table, in one unbroken recording with no labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.demo.person import RATE, smooth_step
from qmind_ros.demo.recording import (
    FIRST_STAMP_NS,
    HAND_TOPIC,
    Trial,
    geometry,
    header,
    upright_pose,
    write_bag,
)

TASK = """\
# Which part on the table does the person want? This needs no training.
targets: {topic: /objects}    # a PoseArray, a MarkerArray or a Detection3DArray
arrive: 0.04                  # metres; coming this near ends the episode

inputs:
  hand: {topic: /hand/pose, cue: moves}

actions:
  assist: {right: 0, wrong: 1}
  ask: 0.2
"""
OBJECTS_TOPIC = "/objects"

_HOME = np.array([0.1, 0.0, 0.12])
_PARTS = np.array([[0.55, 0.4, 0.0], [0.7, 0.0, 0.0], [0.75, -0.55, 0.0], [0.7, 0.07, 0.0]])
_CONVEYOR = np.array([-0.015, 0.0, 0.0])  # metres a second, of part 2
_NOISE = 0.002


@dataclass(frozen=True)
class Reach:
    """What the hand does. In the last `back` of its seconds, it goes back."""

    story: str
    intent: str
    seconds: float
    goal: tuple[float, float, float] | None = None  # if it is not the target's place
    parts: int = 3  # that are on the table
    back: float = 0.8

    @property
    def right_deed(self) -> str:
        return "" if self.intent == NONE else self.intent

    def __str__(self) -> str:
        return self.story


REACHES = (
    Reach("rests", NONE, 1.2, goal=(0.1, 0.0, 0.12)),
    Reach("reaches for part 0", "0", 2.8),
    Reach("reaches where nothing is", NONE, 2.6, goal=(0.05, -0.45, 0.1)),
    Reach("reaches for part 2, which moves", "2", 2.8),
    Reach("hesitates between part 1 and a new one", "3", 5.0, goal=(0.58, 0.028, 0.025), parts=4),
    Reach("reaches for part 1, once part 3 is gone", "1", 2.8),
)


def record_reaches(path: Path) -> list[Trial]:
    starts = np.cumsum([0, *(reach.seconds for reach in REACHES)]).tolist()
    trials = [
        Trial(r, FIRST_STAMP_NS + round(s * 1e9), r.seconds)
        for r, s in zip(REACHES, starts, strict=False)
    ]
    write_bag(path, _messages(starts))
    return trials


def _messages(starts: list[float]) -> Iterator[tuple[str, int, Any]]:
    random = np.random.default_rng(0)
    for reach, start in zip(REACHES, starts, strict=False):
        for frame in range(round(reach.seconds * RATE)):
            time = frame / RATE
            stamp_ns, parts = FIRST_STAMP_NS + round((start + time) * 1e9), _PARTS.copy()
            parts[2] += _CONVEYOR * (start + time)
            goal = parts[int(reach.intent)] if reach.goal is None else np.array(reach.goal)
            out, back = smooth_step(
                np.array([(time - 0.2) / 1.6, (time - reach.seconds) / reach.back + 1])
            )
            hand = _HOME + (out - back) * (goal - _HOME) + random.normal(0, _NOISE, 3)
            poses = [*map(upright_pose, parts[: reach.parts])]
            yield OBJECTS_TOPIC, stamp_ns, geometry("PoseArray", header(stamp_ns), poses)
            yield (
                HAND_TOPIC,
                stamp_ns,
                geometry("PoseStamped", header(stamp_ns), upright_pose(hand)),
            )
