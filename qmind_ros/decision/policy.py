"""All that is learned about deciding."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qmind_ros.decision.answers import AnswerModel
from qmind_ros.decision.spec import DecisionSpec

NO_DOUBT_LIMIT = 2.0
MOST_TRIALS = 1000
MOST_ANSWER_DIMENSIONS = 16
MOST_STEPS = 40
# The rule reads the expected regret of acting now, as a share of the stake, in these bands.
RISK_LOG_ODDS = np.linspace(-7, 2, 46)
RISK_EDGES = 1 / (1 + np.exp(-RISK_LOG_ODDS))


class Pace(NamedTuple):
    """How the training episodes unfold."""

    period: float  # seconds between frames
    typical: float  # the median seconds of an episode or, in streams, of one label
    streams: bool  # whether one episode holds many intents in turn


class Snapshots(NamedTuple):
    """Trials on one grid of times. A model keeps them, to learn again when costs change."""

    times: np.ndarray  # (K,) seconds
    probabilities: np.ndarray  # (N, K, d)
    labels: np.ndarray  # (N, K), -1 where unlabelled
    steps: np.ndarray  # (N,) how many of the times each trial lives to see


@dataclass(frozen=True, eq=False)
class Policy:
    pace: Pace
    snapshots: Snapshots
    stops: np.ndarray  # (cannot ask or can, times, bands of risk) bool
    answers: AnswerModel
    doubt_limit: float = NO_DOUBT_LIMIT  # commit only while P(the action is wrong) is below this
    controls_risk: bool = False  # whether that limit was calibrated over people, for `max_error`
    notes: list[str] = field(default_factory=list)  # for the user at training; not stored


def last_call(spec: DecisionSpec) -> float:
    """The latest time at which a question leaves room for its answer before the deadline."""
    return max(spec.deadline - spec.asking.timeout / 2, spec.deadline / 2)
