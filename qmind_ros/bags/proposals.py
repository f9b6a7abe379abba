"""The inputs that a bag offers, for `qmind init`."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.survey import survey_input
from qmind_ros.errors import PlacedError, QmindError
from qmind_ros.sensing.layout import TF_TOPICS, TF_TYPE, InputLayout
from qmind_ros.sensing.names import PERSON, absolute
from qmind_ros.sensing.spec import InputSpec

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
# The names that ROS4HRI (REP-155) gives to what belongs to one face, body, voice or person.
_HUMAN_TOPIC = re.compile(r"(.*/humans/(faces|bodies|voices|persons)/)\w+(/.+)")
_HUMAN_FRAME = re.compile(r"(face|gaze|body|voice|person)_(?!link$|frame$)[^_]+")
_ID_KIND = {
    "face": "faces",
    "gaze": "faces",
    "body": "bodies",
    "voice": "voices",
    "person": "persons",
}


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
    offers.sort(key=lambda offer: (not offer[1], bool(offer[0].tf)))
    for spec, id_kind in offers[:MOST_PROPOSALS]:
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
    return re.sub(r"[^A-Za-z0-9]+", "_", text.replace(PERSON, "")).strip("_") or "input"


def _topic_offers(bag: Bag) -> Iterator[tuple[InputSpec, str]]:
    seen = set()
    for topic, about in bag.topics.items():
        if about.count < 2 or _NOT_SENSORS.fullmatch(about.type):
            continue
        topic, id_kind = absolute(topic), ""
        if human := _HUMAN_TOPIC.fullmatch(topic):
            topic, id_kind = human[1] + PERSON + human[3], human[2]
        if topic not in seen:
            seen.add(topic)
            yield InputSpec(_name(topic.removeprefix("/humans")), topic), id_kind


def _tf_offers(bag: Bag) -> Iterator[tuple[InputSpec, str]]:
    topics = [
        t for t in bag.topics if absolute(t) == TF_TOPICS[0] and bag.topics[t].type == TF_TYPE
    ]
    parents = {
        transform.child_frame_id.lstrip("/"): transform.header.frame_id.lstrip("/")
        for _, _, message in itertools.islice(bag.messages(topics), _TF_MESSAGES)
        for transform in message.transforms
    }
    seen = set()
    for child, parent in parents.items():
        id_kind = ""
        if human := _HUMAN_FRAME.fullmatch(child):
            child, id_kind = f"{human[1]}_{PERSON}", _ID_KIND[human[1]]
            if _HUMAN_FRAME.fullmatch(parent):
                parent = parents.get(parent, parent)
        if child not in seen:
            seen.add(child)
            fields = ("position", "orientation")
            yield InputSpec(_name(child), tf=(parent, child), fields=fields), id_kind
