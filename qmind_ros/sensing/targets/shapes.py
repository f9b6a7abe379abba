"""Finding a pose or a velocity in a message by its shape, so that its type need not be known."""

from typing import Any

from qmind_ros.sensing.poses import Pose, pose_of, unit_quaternion
from qmind_ros.sensing.readers import UnusableMessage

Vector = tuple[float, float, float]
NO_TURN = (0.0, 0.0, 0.0, 0.0)


def pose_in(value: Any) -> Pose:
    """Its quaternion is NO_TURN if the type has none, and NaN if it is no rotation."""
    if hasattr(value, "orientation") and hasattr(value, "position"):
        return *_vector(value.position, "position"), *unit_quaternion(value.orientation)
    if hasattr(value, "pose"):
        return pose_in(value.pose)
    if hasattr(value := _inside(value, ("transform",)), "rotation"):
        return pose_of(value)
    return *_vector(_inside(value, ("position", "point")), "position"), *NO_TURN


def velocity_in(value: Any) -> Vector:
    return _vector(_inside(value, ("twist", "linear", "vector")), "velocity")


def _inside(value: Any, wrappers: tuple[str, ...]) -> Any:
    for name in wrappers:
        while hasattr(value, name):
            value = getattr(value, name)
    return value


def _vector(value: Any, what: str) -> Vector:
    try:
        if hasattr(value, "x"):
            return float(value.x), float(value.y), float(getattr(value, "z", 0.0))
        x, y, z = (*value, 0.0) if len(value) == 2 else value
        return float(x), float(y), float(z)
    except (AttributeError, TypeError, ValueError):
        raise UnusableMessage(
            f"it holds no {what}. Give the path to one, or to its two or three numbers"
        ) from None
