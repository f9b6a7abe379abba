"""Results as ROS messages and back, for the classes of rclpy and of rosbags alike."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import (
    ActiveCommitments,
    Answer,
    Commitment,
    Decision,
    EndedCommitment,
    Event,
    Outcome,
    Question,
)

Recorded = TypeVar("Recorded", Decision, Commitment, Question, Answer, Outcome)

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
            Commitment: self.event,
            Sequence[Commitment]: lambda events: list(map(self.event, events)),
            Sequence[EndedCommitment]: lambda events: list(map(self.event, events)),
        }
        self._plan: Callable[[type], Any] = cache(self._make_plan)

    def header(self, stamp_ns: int, frame: str = "") -> Any:
        sec, nanosec = divmod(int(stamp_ns), 1_000_000_000)
        stamp = self._type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self._type("std_msgs/msg/Header")(stamp=stamp, frame_id=frame)

    def belief(
        self, estimate: Estimate, intents: Sequence[str], model_id: str = "", run_id: int = 0
    ) -> Any:
        return self._type(TOPICS[Estimate][1])(
            header=self.header(estimate.stamp_ns, estimate.position_frame),
            person=estimate.person,
            episode=int(estimate.episode),
            elapsed=float(estimate.elapsed),
            intents=list(intents),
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
            target_poses=[],
        )

    def event(self, event: Event | EndedCommitment | Answer | Outcome) -> Any:
        """The message whose fields have the event's names."""
        kind, converters, blanks = self._plan(type(event))
        fields = {name: convert(getattr(event, name)) for name, convert in converters}
        return kind(header=self.header(event.stamp_ns), **fields, **blanks)

    def _make_plan(self, kind: type) -> tuple[Any, list[tuple[str, Any]], dict[str, Any]]:
        """The message class, how to convert each field, and the fields that stay empty."""
        _, *fields = kind.__annotations__.items()
        converters = [(name, self._converters.get(wanted, wanted)) for name, wanted in fields]
        blanks: dict[type, dict[str, Any]] = {
            Commitment: {"target": "", "target_pose": self._origin()},
            Question: {"option_poses": []},
        }
        return self._type(f"qmind_ros/msg/{kind.__name__}"), converters, blanks.get(kind, {})

    def _point(self, x: float, y: float, z: float) -> Any:
        return self._type("geometry_msgs/msg/Point")(x=float(x), y=float(y), z=float(z))

    def _origin(self) -> Any:
        upright = self._type("geometry_msgs/msg/Quaternion")(x=0.0, y=0.0, z=0.0, w=1.0)
        pose = self._type("geometry_msgs/msg/Pose")(
            position=self._point(0, 0, 0), orientation=upright
        )
        return self._type("geometry_msgs/msg/PoseStamped")(header=self.header(0), pose=pose)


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
    )


def read_event(kind: type[Recorded], message: Any) -> Recorded:
    """For example `read_event(Question, message)`."""
    values = [getattr(message, name) for name in kind._fields[1:]]
    plain: list[Any] = [each.tolist() if hasattr(each, "tolist") else each for each in values]
    return kind._make((stamp_ns(message), *plain))
