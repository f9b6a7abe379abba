"""Decision events as ROS messages, and all results back, for rclpy and rosbags types alike."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Answer, Commitment, Decision, Question

Record = TypeVar("Record", Decision, Commitment, Question, Answer)

# The relative topic of each kind of result, and its message type.
TOPICS: dict[type, tuple[str, str]] = {
    Estimate: ("belief", "qmind_ros/msg/Belief"),
    Decision: ("decision", "qmind_ros/msg/Decision"),
    Commitment: ("commitment", "qmind_ros/msg/Commitment"),
    Question: ("question", "qmind_ros/msg/Question"),
    Answer: ("answer", "qmind_ros/msg/Answer"),
}


class MessageMaker:
    """Makes messages from the classes that `find_type("std_msgs/msg/Header")` gives.

    `floats` makes a float64[] field. For rosbags that is `numpy.array`; the nodes have
    `nodes.runtime.MESSAGES` ready made.
    """

    def __init__(self, find_type: Callable[[str], Any], floats: Callable[[Any], Any]) -> None:
        self._type = cache(find_type)
        self._sequences: dict[Any, Any] = {Sequence[float]: floats, Sequence[str]: list}

    def header(self, stamp_ns: int, frame: str = "") -> Any:
        sec, nanosec = divmod(int(stamp_ns), 1_000_000_000)
        stamp = self._type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self._type("std_msgs/msg/Header")(stamp=stamp, frame_id=frame)

    def event(self, event: Decision | Commitment | Question | Answer) -> Any:
        """The message whose fields have the event's names."""
        # rclpy aborts the process on an int or a numpy scalar in a float field.
        fields = {
            name: (self._sequences.get(kind) or kind)(getattr(event, name))
            for name, kind in type(event).__annotations__.items()
            if name != "stamp_ns"
        }
        return self._type(TOPICS[type(event)][1])(header=self.header(event.stamp_ns), **fields)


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
    )


def read_event(kind: type[Record], message: Any) -> Record:
    """For example `read_event(Question, message)`."""
    values = [getattr(message, name) for name in kind._fields[1:]]
    plain: list[Any] = [each.tolist() if hasattr(each, "tolist") else each for each in values]
    return kind._make((stamp_ns(message), *plain))
