"""Results as ROS messages and back, for the classes of rclpy and of rosbags alike."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from qmind_ros.belief.estimate import Estimate, Targets
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import (
    ActiveCommitments,
    Answer,
    Commitment,
    Decision,
    EndedCommitment,
    Event,
    Outcome,
    Place,
    Question,
)

# The relative topic of each kind of result, and its message type.
TOPICS: dict[type, tuple[str, str]] = {
    Estimate: ("belief", "qmind_ros/msg/Belief"),
    Decision: ("decision", "qmind_ros/msg/Decision"),
    Commitment: ("commitment", "qmind_ros/msg/Commitment"),
    ActiveCommitments: ("active", "qmind_ros/msg/ActiveCommitments"),
    Question: ("question", "qmind_ros/msg/Question"),
    Answer: ("answer", "qmind_ros/msg/Answer"),
    Outcome: ("outcome", "qmind_ros/msg/Outcome"),
}


class MessageMaker:
    """Makes messages from the classes that `find_type("std_msgs/msg/Header")` gives.

    `floats` makes a float64[] field. Every number is converted, because rclpy aborts the process
    on an int or a numpy scalar in a float field.
    """

    def __init__(self, find_type: Callable[[str], Any], floats: Callable[[Any], Any]) -> None:
        self._type, self._floats = cache(find_type), floats
        self._converters: dict[Any, Callable[[Any], Any]] = {
            Sequence[float]: floats,
            Sequence[str]: list,
            Place: self._pose_stamped,
            Sequence[Place]: lambda places: [self._pose(place.pose) for place in places],
            Commitment: self.event,
            Sequence[Commitment]: lambda events: list(map(self.event, events)),
            Sequence[EndedCommitment]: lambda events: list(map(self.event, events)),
        }
        self._plan: Callable[[type], Any] = cache(self._make_plan)
        self._last_poses: tuple[Targets | None, list[Any]] = None, []

    def header(self, stamp_ns: int, frame: str = "") -> Any:
        sec, nanosec = divmod(int(stamp_ns), 1_000_000_000)
        stamp = self._type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self._type("std_msgs/msg/Header")(stamp=stamp, frame_id=frame)

    def belief(
        self, estimate: Estimate, intents: Sequence[str], model_id: str = "", run_id: int = 0
    ) -> Any:
        """With targets, their ids take the place of `intents`."""
        targets = estimate.targets
        return self._type(TOPICS[Estimate][1])(
            header=self.header(
                estimate.stamp_ns, targets.frame if targets else estimate.position_frame
            ),
            person=estimate.person,
            episode=int(estimate.episode),
            elapsed=float(estimate.elapsed),
            intents=[*targets.ids, NONE] if targets else list(intents),
            probabilities=self._floats(estimate.probabilities),
            coherence=float(estimate.coherence),
            entropy=float(estimate.entropy),
            missing_inputs=list(estimate.missing_inputs),
            episode_ended=estimate.episode_ended,
            has_position=estimate.position is not None,
            position=self._point(*estimate.position or (0, 0, 0)),
            unfamiliar=estimate.unfamiliar,
            settling=estimate.settling,
            input_faults=list(estimate.input_faults),
            familiarity=float(estimate.familiarity),
            interrupted=estimate.interrupted,
            run_id=run_id,
            model_id=model_id,
            target_poses=self._poses(targets) if targets else [],
            arrived=estimate.arrived,
            novel=estimate.novel,
        )

    def event(self, event: Event | EndedCommitment | Answer | Outcome) -> Any:
        """The message whose fields have the event's names."""
        kind, converters = self._plan(type(event))
        fields = {name: convert(getattr(event, name)) for name, convert in converters}
        places = getattr(event, "option_poses", ())
        return kind(header=self.header(event.stamp_ns, places[0].frame if places else ""), **fields)

    def _make_plan(self, kind: type) -> tuple[Any, list[tuple[str, Any]]]:
        """The message class, and how to convert each field."""
        _, *fields = kind.__annotations__.items()
        converters = [(name, self._converters.get(wanted, wanted)) for name, wanted in fields]
        return self._type(f"qmind_ros/msg/{kind.__name__}"), converters

    def _poses(self, targets: Targets) -> list[Any]:
        """One list of targets usually serves many frames."""
        if self._last_poses[0] is not targets:
            self._last_poses = targets, [*map(self._pose, targets.poses.tolist())]
        return self._last_poses[1]

    def _point(self, x: float, y: float, z: float) -> Any:
        return self._type("geometry_msgs/msg/Point")(x=float(x), y=float(y), z=float(z))

    def _pose(self, pose: Sequence[float]) -> Any:
        x, y, z, w = pose[3:]
        turn = self._type("geometry_msgs/msg/Quaternion")(x=x, y=y, z=z, w=w)
        return self._type("geometry_msgs/msg/Pose")(
            position=self._point(*pose[:3]), orientation=turn
        )

    def _pose_stamped(self, place: Place) -> Any:
        header, pose = self.header(place.stamp_ns, place.frame), self._pose(place.pose)
        return self._type("geometry_msgs/msg/PoseStamped")(header=header, pose=pose)


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def read_estimate(belief: Any) -> Estimate:
    point = belief.position
    return Estimate(
        stamp_ns(belief),
        belief.person,
        belief.episode,
        belief.elapsed,
        belief.probabilities.tolist(),
        belief.coherence,
        belief.entropy,
        tuple(belief.missing_inputs),
        belief.episode_ended,
        (point.x, point.y, point.z) if belief.has_position else None,
        belief.header.frame_id,
        belief.unfamiliar,
        belief.settling,
        tuple(belief.input_faults),
        belief.familiarity,
        belief.interrupted,
        _read_targets(belief),
        belief.arrived,
        belief.novel,
    )


def has_targets(belief: Any) -> bool:
    return len(belief.intents) == len(belief.target_poses) + 1 and belief.intents[-1] == NONE


def _read_targets(belief: Any) -> Targets | None:
    if not has_targets(belief):
        return None
    poses = np.array([*map(_read_pose, belief.target_poses)]).reshape(-1, 7)
    return Targets(tuple(belief.intents[:-1]), poses, belief.header.frame_id)


def _read_pose(pose: Any) -> tuple[float, ...]:
    p, q = pose.position, pose.orientation
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w


def read_event[Recorded: (Decision, Commitment, Question, Answer, Outcome)](
    kind: type[Recorded], message: Any
) -> Recorded:
    """For example `read_event(Question, message)`. An older bag's may lack the last fields."""
    fields = {name: getattr(message, name) for name in kind._fields[1:] if hasattr(message, name)}
    fields = {name: v.tolist() if hasattr(v, "tolist") else v for name, v in fields.items()}
    if place := fields.get("target_pose"):
        fields["target_pose"] = Place(
            stamp_ns(place), place.header.frame_id, _read_pose(place.pose)
        )
    if poses := fields.pop("option_poses", None):
        where = stamp_ns(message), message.header.frame_id
        fields["option_poses"] = tuple(Place(*where, _read_pose(pose)) for pose in poses)
    return kind(stamp_ns(message), **fields)
