"""All that is learned about deciding."""

from dataclasses import dataclass, field, replace

import numpy as np

from qmind_ros.decision.answers import AnswerModel
from qmind_ros.decision.episodes import Pace
from qmind_ros.decision.spec import DecisionSpec
from qmind_ros.decision.stopping import Snapshots, learn_stops

NO_DOUBT_LIMIT = 2.0
MOST_TRIALS = 1000
MOST_ANSWER_DIMENSIONS = 16


@dataclass(frozen=True, eq=False)
class Policy:
    pace: Pace
    snapshots: Snapshots
    stops: np.ndarray  # (cannot ask or can, times, bands of risk) bool
    answers: AnswerModel
    doubt_limit: float = NO_DOUBT_LIMIT  # commit only while P(the action is wrong) is below this
    promised: bool = False  # whether that limit was calibrated to keep `max_error`
    notes: list[str] = field(default_factory=list)  # for the user at training; not stored

    def for_costs(self, spec: DecisionSpec) -> "Policy":
        """The policy for other costs. The limit on doubt stays, but is no longer calibrated."""
        stops = learn_stops(self.snapshots, spec, self.pace, self.answers)
        return replace(self, stops=stops, promised=False)
