"""The names that ROS4HRI (REP 155) gives to faces, bodies and voices, and whose they are."""

import re
from collections.abc import Sequence
from typing import Any

from qmind_ros.sensing.names import PERSON, person_in
from qmind_ros.sensing.spec import InputSpec

HUMAN_TOPIC = re.compile(r"(.*/humans/(faces|bodies|voices|persons)/)[\w{}]+(/.+)")
HUMAN_FRAME = re.compile(r"(face|gaze|body|voice|person)_(?!link$|frame$)[^_]+")
MATCH_TYPE = "std_msgs/msg/String"
_MATCH_TOPICS = {"faces": "face_id", "bodies": "body_id", "voices": "voice_id"}
_FRAME_KINDS = {"face": "faces", "gaze": "faces", "body": "bodies", "voice": "voices"}
_MOST_MATCHES = 4096


def kind_of_id(spec: InputSpec) -> str:
    """`faces`, `bodies`, `voices` or `persons`; empty for an input that is not ROS4HRI's."""
    for each in (spec, *spec.feeds):
        if PERSON in each.topic and (topic := HUMAN_TOPIC.fullmatch(each.topic)):
            return topic[2]
    frames = (HUMAN_FRAME.fullmatch(frame) for frame in spec.tf or () if PERSON in frame)
    return next((_FRAME_KINDS.get(frame[1], "persons") for frame in frames if frame), "")


class Matches:
    """In a task with several kinds of id, each that has been matched stands for its person's."""

    def __init__(self, inputs: Sequence[InputSpec]) -> None:
        self._kinds = {spec.name: kind_of_id(spec) for spec in inputs}
        kinds = set(self._kinds.values()) - {""}
        self.patterns = {
            f"/humans/persons/{PERSON}/{topic}": kind
            for kind, topic in _MATCH_TOPICS.items()
            if kind in kinds and len(kinds) > 1
        }
        self._owners: dict[tuple[str, str], str] = {}

    def push(self, topic: str, message: Any) -> None:
        for pattern, kind in self.patterns.items():
            if (person := person_in(topic, pattern)) and self._owners.get(
                (kind, message.data)
            ) != person:
                earlier = [*self._owners.items()][-_MOST_MATCHES:]
                self._owners = {k: v for k, v in earlier if (k[0], v) != (kind, person)}
                if message.data:
                    self._owners[kind, message.data] = person

    def owner(self, input_name: str, id_: str) -> str:
        return self._owners.get((self._kinds[input_name], id_), id_)


def is_match_topic(topic: str) -> bool:
    return any(person_in(topic, f"/humans/persons/{PERSON}/{t}") for t in _MATCH_TOPICS.values())
