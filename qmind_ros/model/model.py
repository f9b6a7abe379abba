"""All that a robot needs to read people."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qmind_ros.belief.parameters import Ensemble
from qmind_ros.belief.targets.parameters import TargetNetwork
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.ledger import Ledger
from qmind_ros.decision.policy import Policy
from qmind_ros.decision.target_decider import decider_class
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout


@dataclass(frozen=True)
class Model:
    task: Task
    layout: Layout
    ensemble: Ensemble | TargetNetwork
    policy: Policy
    training: dict[str, Any]  # what the trainer compared, what it chose and why; plain JSON
    fingerprints: np.ndarray  # of the training data, by which `evaluate` knows it again
    digest: str = ""  # of the file that it was loaded from

    def make_decider(self, ledger: Ledger | None = None) -> Decider:
        task, inputs = self.task, self.layout.input_names
        kind = decider_class(task.decision)
        return kind(task.decision, self.policy, inputs, task.sensing.episode_gap, ledger)
