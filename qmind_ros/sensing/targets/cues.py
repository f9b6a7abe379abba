"""An input as a cue: a position, and for a ray or a command also a direction."""

import math
from collections.abc import Sequence
from typing import Any

from qmind_ros.belief.targets.parameters import CUE_WIDTHS
from qmind_ros.errors import QmindError
from qmind_ros.sensing.layout import ANY_TYPE, InputLayout, Layout, Part
from qmind_ros.sensing.names import is_optical, looks_along_z
from qmind_ros.sensing.poses import Pose, compose, line_of_sight, rotation_features
from qmind_ros.sensing.readers import (
    Columns,
    NotListed,
    Reader,
    UnusableMessage,
    Values,
    path_getter,
)
from qmind_ros.sensing.spec import USUAL_MAX_DELAY, InputSpec, SensingSpec
from qmind_ros.sensing.targets.shapes import NO_TURN, pose_in, velocity_in

USUAL_RATE = 20.0
_SLOWEST_PERIOD = 0.2  # that is allowed for in a sensor of which nothing is known
_FEATURES = tuple(f"{part}.{axis}" for part in ("position", "direction") for axis in "xyz")


def _cue_layout(spec: InputSpec, period: float = 0.0, slowest_period: float = 0.0) -> InputLayout:
    width, position = CUE_WIDTHS[spec.cue], None if spec.cue == "steers" else 0
    parts, features = (Part("cue", spec.cue, width),), _FEATURES[:width]
    return InputLayout(
        spec.name, ANY_TYPE, parts, features, period, slowest_period, position=position
    )


def resolve_cue(spec: InputSpec, messages: Sequence[Any]) -> InputLayout:
    """Refuses an input of which no message can be read. One from TF has no messages."""
    read, problem = cue_reader(spec), None
    for message in messages:
        try:
            read(message)
            return _cue_layout(spec)
        except UnusableMessage as error:
            problem = error
    if problem:
        raise QmindError(f"{problem}.")
    return _cue_layout(spec)


def layout_without_bags(sensing: SensingSpec) -> Layout:
    rate = sensing.rate or USUAL_RATE
    inputs = tuple(_cue_layout(each, 1 / rate, _SLOWEST_PERIOD) for each in sensing.inputs)
    return Layout(rate, USUAL_MAX_DELAY if sensing.max_delay is None else sensing.max_delay, inputs)


def cue_reader(spec: InputSpec) -> Reader:
    """Its values are in the message's own frame."""
    getters = [path_getter(path) for path in spec.fields or ("",)]

    def read(message: Any) -> tuple[Columns, Values]:
        try:
            value = getters[0](message) if len(getters) == 1 else [get(message) for get in getters]
        except NotListed:
            return None, (math.nan,) * CUE_WIDTHS[spec.cue]
        except (AttributeError, TypeError):
            raise UnusableMessage(f"it has no {' or no '.join(spec.fields)}") from None
        if spec.cue == "steers":
            return None, (0.0, 0.0, 0.0, *velocity_in(value))
        pose = pose_in(value)
        if spec.cue == "moves":
            return None, pose[:3]
        if pose[3:] == NO_TURN:
            raise UnusableMessage("it has no orientation to point with. Give the path to a pose")
        frame = spec.frame_id or getattr(getattr(message, "header", None), "frame_id", "")
        return None, (*pose[:3], *line_of_sight(rotation_features(*pose[3:]), is_optical(frame)))

    return read


def cue_from_tf(spec: InputSpec, values: Values) -> Values:
    assert spec.tf
    if spec.cue == "moves":
        return values[:3]
    return *values[:3], *line_of_sight(values[3:], looks_along_z(spec.tf[1]))


def moved_cue(values: Values, by: Pose) -> Values:
    """A direction is only turned."""
    place = compose(by, (values[0], values[1], values[2], 0.0, 0.0, 0.0, 1.0))[:3]
    if len(values) == 3:
        return place
    turn: Pose = (0.0, 0.0, 0.0, *by[3:])
    return *place, *compose(turn, (values[3], values[4], values[5], 0.0, 0.0, 0.0, 1.0))[:3]
