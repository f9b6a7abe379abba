"""Belief over a person's intent, and when to ask, for ROS 2 robots."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qmind_ros.belief.cobra import COBRA
    from qmind_ros.decision.costs import min_cost_action

__all__ = ["COBRA", "min_cost_action"]

# Lets a checkout find `qmind_ros.msg`, which rosidl generates into the install space.
__path__ = pkgutil.extend_path(__path__, __name__)

_HOMES = {"COBRA": "qmind_ros.belief.cobra", "min_cost_action": "qmind_ros.decision.costs"}


def __getattr__(name: str) -> object:
    """Import on first use, so that commands which never filter do not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'qmind_ros' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
