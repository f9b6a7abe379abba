"""All that a robot needs to read people."""

from dataclasses import dataclass
from typing import Any

from qmind_ros.belief.ensemble import Ensemble
from qmind_ros.decision.policy import Policy
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout


@dataclass(frozen=True)
class Model:
    task: Task
    layout: Layout
    filter: Ensemble
    policy: Policy
    training: dict[str, Any]  # what the trainer compared, what it chose and why; plain JSON
