"""Belief over a person's intent, and when to ask, for ROS 2 robots."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qmind_ros.api.belief import RunningBelief
    from qmind_ros.api.model import Evaluation, TrainedModel, load
    from qmind_ros.api.training import fit, train
    from qmind_ros.belief.cobra import COBRA
    from qmind_ros.decision.costs import min_cost_action
    from qmind_ros.errors import QmindError

__version__ = "0.1.0"
__all__ = [
    "COBRA",
    "Evaluation",
    "QmindError",
    "RunningBelief",
    "TrainedModel",
    "fit",
    "load",
    "min_cost_action",
    "train",
]

# Lets a checkout find `qmind_ros.msg`, which rosidl generates into the install space.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {
    "COBRA": "belief.cobra",
    "Evaluation": "api.model",
    "QmindError": "errors",
    "RunningBelief": "api.belief",
    "TrainedModel": "api.model",
    "fit": "api.training",
    "load": "api.model",
    "min_cost_action": "decision.costs",
    "train": "api.training",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which never filter do not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'qmind_ros' has no attribute {name!r}")
    return getattr(importlib.import_module(f"qmind_ros.{_HOMES[name]}"), name)
