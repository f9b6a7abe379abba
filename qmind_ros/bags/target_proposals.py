"""The targets and the cues that a bag offers, for `qmind init`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from qmind_ros.bags.proposals import Proposal
from qmind_ros.bags.reader import Bag
from qmind_ros.errors import QmindError
from qmind_ros.sensing.names import absolute
from qmind_ros.sensing.readers import UnusableMessage
from qmind_ros.sensing.spec import MOST_CUES
from qmind_ros.sensing.targets.lists import ListReader

_LIST_TYPES = ("Detection3DArray", "PoseArray", "MarkerArray")  # the surest first
_CUES_OF_TYPES = {
    "moves": r"(Pose|Point|Transform)(2D|WithCovariance)?(Stamped)?|Odometry",
    "steers": r"Twist\w*",
}
_RAY_NAME = re.compile("gaze|eye|face|head|ray|look|pointing")
_NO_TARGETS = re.compile("qmind|skeleton|joint|landmark|keypoint|particle|bod(y|ies)")


def propose_lists(bag: Bag) -> list[str]:
    """The topics that may list targets, the likeliest first."""
    return [
        absolute(name)
        for kind in _LIST_TYPES
        for name, topic in bag.topics.items()
        if topic.count and topic.type.endswith(f"/{kind}") and not _NO_TARGETS.search(name.lower())
    ]


def listed_ids(bag: Bag, topic: str) -> set[str]:
    reader, ids = ListReader(""), set[str]()
    with suppress(QmindError, UnusableMessage):
        for *_, message in bag.messages(name for name in bag.topics if absolute(name) == topic):
            ids.update(sighting.id for sighting in reader.read(message))
    return ids


def propose_cues(inputs: Sequence[Proposal]) -> list[Proposal]:
    """Those of a bag's inputs that can be cues. TF frames are chosen only if they are people's."""
    cues: list[Proposal] = []
    for proposal in (each for each in inputs if not each.spec.measure):
        spec, layout = proposal.spec, proposal.layout
        kind = layout.message_type.rpartition("/")[2] if layout else ""
        cue = next((c for c, types in _CUES_OF_TYPES.items() if re.fullmatch(types, kind)), "")
        if layout and (cue := cue or "moves" * bool(spec.tf)):
            turns = any(part.kind == "orientation" for part in layout.parts)
            cue = (
                "points"
                if turns and _RAY_NAME.search(spec.origin.lower().split(" -> ")[-1])
                else cue
            )
            used = [each.spec.cue for each in cues if each.chosen]
            is_likely = not (spec.tf and used and not spec.is_personal) and layout.period < 1
            chosen = is_likely and used.count(cue) < MOST_CUES // 2
            cues.append(Proposal(replace(spec, cue=cue), layout, chosen))
    return cues
