"""A simulated person who faces a robot across a table, with a part in their hand.

They glance at the robot's gripper or at the tray, look back at their hand, and then move it.
The movement alone does not tell what they mean, and nor does the glance:

                        hand rises    hand sinks
    after the gripper   handover      withdraw
    after the tray      withdraw      retrieve

Now and then they do not glance at all, and the robot can only ask. One visitor has a habit
that no one in the training bags has: they wave the hand aside for the tray.
"""

from dataclasses import dataclass

import numpy as np

from qmind_ros.demo.task import RIGHT_ACTION

RATE = 20
TRIAL_SECONDS = 4.0
ANSWER_SECONDS = 0.7  # how long they take to answer a question
ROUNDS_PER_LAPSE = 3  # one trial in this many has no glance

MEANINGS = {
    ("gripper", "rises"): "handover",
    ("gripper", "sinks"): "withdraw",
    ("tray", "rises"): "withdraw",
    ("tray", "sinks"): "retrieve",
}
HABITS = {("tray", "waves"): "retrieve"}

# In metres, in the robot's base frame: x points at the person, and z up.
_EYES = np.array([1.3, 0.0, 1.5])
_RESTING_HAND = np.array([1.0, 0.0, 1.0])
_SIGHTS = {"gripper": np.array([0.4, 0.3, 1.3]), "tray": np.array([0.7, -0.5, 0.7])}
_MOVEMENTS = {
    "rises": np.array([-0.1, 0.0, 0.22]),
    "sinks": np.array([-0.1, 0.0, -0.22]),
    "waves": np.array([-0.05, -0.25, 0.0]),
}
_HAND_NOISE, _GAZE_NOISE = 0.02, 0.1


@dataclass(frozen=True)
class Plan:
    """What the person is about to do."""

    target: str
    movement: str
    glances: bool = True

    @property
    def intent(self) -> str:
        return (MEANINGS | HABITS)[self.target, self.movement]

    @property
    def right_deed(self) -> str:
        return RIGHT_ACTION[self.intent]

    def __str__(self) -> str:
        glance = f"glances at the {self.target}" if self.glances else "gives no glance"
        return f"{glance}, hand {self.movement}"


@dataclass(frozen=True)
class Motion:
    """One trial as the sensors see it, at RATE samples a second."""

    hand: np.ndarray  # (T, 3) position
    gaze: np.ndarray  # (T, 3) unit direction


class Person:
    """Each has their own build and pace, and never moves the same way twice."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._stance = self._random.normal(0.0, 0.03, 3)
        self._reach = self._random.uniform(0.8, 1.2)
        self._slowness = self._random.uniform(0.85, 1.15)

    def plans(self, rounds: int) -> list[Plan]:
        """As in a balanced study: each round has every meaning, and the order is shuffled."""
        plans = [
            Plan(target, movement, glances=number % ROUNDS_PER_LAPSE > 0)
            for number in range(rounds)
            for target, movement in MEANINGS
        ]
        return [plans[index] for index in self._random.permutation(len(plans))]

    def perform(self, plan: Plan) -> Motion:
        random = self._random
        time = np.arange(round(TRIAL_SECONDS * RATE))[:, None] / RATE / self._slowness
        glance_starts = random.uniform(0.1, 0.3)
        glance_ends = glance_starts + random.uniform(0.35, 0.55)
        hand_starts = glance_ends + random.uniform(0.2, 0.4)

        travel = self._reach * _MOVEMENTS[plan.movement] + random.normal(0.0, 0.03, 3)
        hand = _RESTING_HAND + travel * smooth_step((time - hand_starts) / 0.9)
        away = smooth_step((time - glance_starts) / 0.15) - smooth_step((time - glance_ends) / 0.15)
        sight = hand + plan.glances * away * (_SIGHTS[plan.target] - hand)
        gaze = _unit(_unit(sight - _EYES) + random.normal(0.0, _GAZE_NOISE, hand.shape))
        return Motion(hand + self._stance + random.normal(0.0, _HAND_NOISE, hand.shape), gaze)


def smooth_step(phase: np.ndarray) -> np.ndarray:
    """The minimum-jerk path from 0 to 1, which human reaches follow."""
    s = np.clip(phase, 0.0, 1.0)
    return s**3 * (10 - 15 * s + 6 * s**2)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
