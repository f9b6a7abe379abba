"""The inputs that a bag offers, for `qmind init`."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.survey import survey_input
from qmind_ros.errors import PlacedError, QmindError
from qmind_ros.sensing.fields import ID_NAME, field_names
from qmind_ros.sensing.layout import TF_TOPICS, TF_TYPE, InputLayout
from qmind_ros.sensing.names import PERSON, absolute
from qmind_ros.sensing.ros4hri import HUMAN_FRAME, HUMAN_TOPIC, kind_of_id
from qmind_ros.sensing.spec import TOPIC, InputSpec

MOST_PROPOSALS = 60
MOST_CHOSEN = 8
MOST_CHOSEN_FEATURES = 64
_LEAST_RATE = 1.0
_TF_MESSAGES = 5000
_NOT_SENSORS = re.compile(
    r"(qmind_ros|rcl_interfaces|rosgraph_msgs|diagnostic_msgs|visualization_msgs|lifecycle_msgs"
    r"|action_msgs|statistics_msgs|rosbag2_interfaces)/.*|.*/(srv|action)/.*"
    r"|.*/(\w*Image|CameraInfo|PointCloud2?|OccupancyGrid|String|TFMessage)"
)
_PEOPLE = re.compile(
    r"bod(y|ies)|person|people|human|skelet|pedestrian|track|object", re.IGNORECASE
)
_MARKERS = "visualization_msgs/msg/MarkerArray"
_LIST_MESSAGES, _LEAST_JOINTS = 200, 10


@dataclass(frozen=True)
class Proposal:
    spec: InputSpec
    layout: InputLayout | None  # None if it cannot be used as it stands
    chosen: bool
    remark: str = ""


def propose_inputs(bag: Bag) -> list[Proposal]:
    """Each topic and moving TF frame with numbers in it, and a first choice among them."""
    found: list[Proposal] = []
    names: Counter[str] = Counter()
    first_kind, latency = "", None
    offers = [*_topic_offers(bag), *_tf_offers(bag)]
    # People come first, and TF frames of the robot last.
    offers.sort(key=lambda spec: (not spec.is_personal, bool(spec.tf)))
    for spec in offers[:MOST_PROPOSALS]:
        id_kind = kind_of_id(spec) or spec.topic * spec.is_personal
        names[spec.name] += 1
        if names[spec.name] > 1:
            spec = dataclasses.replace(spec, name=f"{spec.name}_{names[spec.name]}")
        try:
            layout, own_latency = survey_input(bag, spec)
        except QmindError as error:
            cause = error.cause if isinstance(error, PlacedError) else str(error)
            found.append(Proposal(spec, None, False, cause))
            continue
        chosen = [each for each in found if each.chosen]
        if len(layout.features) > MOST_CHOSEN_FEATURES:
            remark = "many numbers: choose some with `fields`"
        elif layout.period > 1 / _LEAST_RATE:
            remark = "slow: give it a `timeout` if it publishes only on change"
        elif id_kind and first_kind not in ("", id_kind):
            remark = f"its ids are those of {id_kind}, not of {first_kind}"
        elif (
            spec.tf
            and id_kind
            and spec.measure != "looks_at"
            and any(c.spec.measure for c in chosen)
        ):
            remark = "left out, so that it does not matter where the person stands"
        elif latency is not None and abs(own_latency - latency) > 1:
            remark = "its stamps are on another clock: try `stamp: received`"
        elif len(chosen) == MOST_CHOSEN or (spec.tf and not id_kind and chosen):
            remark = "left out to keep the model small"
        else:
            remark, first_kind = "", first_kind or id_kind
            latency = own_latency if latency is None else latency
        found.append(Proposal(spec, layout, not remark, remark))
    return found


def _name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text.replace(PERSON, "")).strip("_")[:60] or "input"


def _topic_offers(bag: Bag) -> Iterator[InputSpec]:
    seen = set()
    for name, about in bag.topics.items():
        is_sensor = about.type == _MARKERS or not _NOT_SENSORS.fullmatch(about.type)
        topic = absolute(name)
        if human := HUMAN_TOPIC.fullmatch(topic):
            topic = human[1] + PERSON + human[3]
        if about.count < 2 or not is_sensor or topic in seen or not TOPIC.fullmatch(absolute(name)):
            continue
        seen.add(topic)
        fields = () if human else _people_in_lists(bag, name)
        if fields or about.type != _MARKERS:
            yield InputSpec(_name(topic.removeprefix("/humans")), topic, fields=fields)


def _people_in_lists(bag: Bag, topic: str) -> tuple[str, ...]:
    """The path to each person's share of a message that lists several, if this is one."""
    with suppress(QmindError):
        for *_, message in itertools.islice(bag.messages([topic]), _LIST_MESSAGES):
            lists = {
                n: v for n in field_names(message) if isinstance(v := getattr(message, n), list)
            }
            if not lists:
                break
            for name, elements in lists.items():
                if elements and dataclasses.is_dataclass(elements[0]):
                    return _path_to_people(topic, name, elements)
    return ()


def _path_to_people(topic: str, name: str, elements: list[Any]) -> tuple[str, ...]:
    if elements[0].__msgtype__ + "Array" == _MARKERS:
        ids = [each.id for each in elements]
        if (
            len(ids) < _LEAST_JOINTS
            or "qmind" in topic
            or not (_PEOPLE.search(topic) or min(ids) >= 100)
        ):
            return ()
        body = "ns" if len(set(ids)) < len(ids) or (max(ids) < 100 and elements[0].ns) else "id/100"
        return (f"{name}[{body}={PERSON}].pose.position",)
    field = next(filter(ID_NAME.fullmatch, field_names(elements[0])), None)
    is_people = _PEOPLE.search(f"{name} {elements[0].__msgtype__.rpartition('/')[2]}")
    return (f"{name}[{field}={PERSON}]",) if field and is_people else ()


def _tf_offers(bag: Bag) -> Iterator[InputSpec]:
    topics = [
        t for t in bag.topics if absolute(t) == TF_TOPICS[0] and bag.topics[t].type == TF_TYPE
    ]
    parents = {
        transform.child_frame_id.lstrip("/"): transform.header.frame_id.lstrip("/")
        for _, _, message in itertools.islice(bag.messages(topics), _TF_MESSAGES)
        for transform in message.transforms
    }
    frames: dict[str, str] = {}
    for child, parent in parents.items():
        if human := HUMAN_FRAME.fullmatch(child):
            child = f"{human[1]}_{PERSON}"
            parent = parents.get(parent, parent) if HUMAN_FRAME.fullmatch(parent) else parent
        if (
            child
            and parent
            and child != parent
            and not set(parent + child.replace(PERSON, "")) & {*"{}"}
        ):
            frames.setdefault(child, parent)
    # The sensor that sees a face is on the robot, so a look at it is a look at the robot.
    if sensor := frames.get(gaze := f"gaze_{PERSON}"):
        yield InputSpec("look", tf=(gaze, sensor), fields=("looks_at",))
        yield InputSpec("gap", tf=(gaze, sensor), fields=("distance",))
    for child, parent in frames.items():
        yield InputSpec(_name(child), tf=(parent, child), fields=("position", "orientation"))
