"""Names in a task file: topics and TF frames that may hold {person}, and paths to fields."""

import re
from typing import NamedTuple

from qmind_ros.errors import QmindError

PERSON, TARGET = "{person}", "{target}"
MOST_PATH_STEPS = 32
PERSON_PICK = re.compile(r"\[(?P<field>[\w.]+)(?:/(?P<divisor>[1-9]\d{0,8}))?=\{person\}\]")


class Pick(NamedTuple):
    """The first element of a list whose field has this value, in any letter case."""

    field: str
    value: str


Step = str | int | slice | Pick

_INDEX = r"-?\d{1,9}"
_STEP = re.compile(
    rf"(?:^|\.)([A-Za-z]\w*)|\[({_INDEX})\]|\[({_INDEX})?:({_INDEX})?(?::([1-9]\d{{0,8}})?)?\]"
    r"|\[([A-Za-z][\w.]*)=([^\[\]{}=]+)\]",
    re.ASCII,
)


def person_in(name: str, pattern: str) -> str | None:
    return id_in(name, pattern, PERSON)


def id_in(name: str, pattern: str, placeholder: str) -> str | None:
    """The id that makes `pattern` into `name`: empty with no placeholder, None if none does."""
    before, marker, after = pattern.partition(placeholder)
    if not marker:
        return "" if name == pattern else None
    id_ = name[len(before) : len(name) - len(after)]
    return id_ if id_ and "/" not in id_ and before + id_ + after == name else None


def frame_names(frame_id: str, person: str) -> tuple[str, str]:
    """A header's frame as it is, and as any other person's frame of that kind would match it."""
    name = frame_id.lstrip("/")
    return name, name.replace(person, PERSON) if person else name


def is_optical(frame: str) -> bool:
    """A camera's optical frame has z forward and y down (REP 103)."""
    return frame.endswith(("_optical", "_optical_frame"))


def looks_along_z(frame: str) -> bool:
    """ROS4HRI's gaze frames are optical ones."""
    return is_optical(frame) or frame.startswith("gaze_")


def absolute(topic: str, namespace: str = "") -> str:
    """ROS 2 has no hyphen in a name, though a ROS 1 bag may."""
    topic = topic.replace("-", "_")
    if topic.startswith("/"):
        return topic
    return "/" + f"{namespace.strip('/')}/{topic}".lstrip("/")


def parse_path(path: str) -> list[Step]:
    """The steps of a path such as `poses[0].position` or `data[2:5]`."""
    text, at = path.replace(" ", ""), 0
    steps: list[Step] = []
    while at < len(text):
        match = _STEP.match(text, at)
        if not match or len(steps) == MOST_PATH_STEPS:
            raise QmindError(
                f"'{path}' is not a path to a field. Write it like pose.position, axes[0], "
                "data[2:5] or hands[side=right]."
            )
        name, index, *bounds, field, value = match.groups()
        if field:
            steps.append(Pick(field, value))
        elif name or index:
            steps.append(name or int(index))
        else:
            steps.append(slice(*(int(bound) if bound else None for bound in bounds)))
        at = match.end()
    return steps
