"""The part of a task file that says what to sense."""

import re
from dataclasses import dataclass

from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.names import PERSON, parse_path
from qmind_ros.settings import Setting

SENSING_KEYS = ("rate", "episode_gap", "max_delay", "same_frames")
MOST_INPUTS = 64
MOST_SECTORS = 360
RATES = (0.1, 2000.0)
EPISODE_GAPS = (0.01, 600.0)
DELAYS = (0.0, 10.0)
TIMEOUTS = (0.001, 1e6)

_TOPIC_KEYS = ("topic", "fields", "joints", "sectors", "angles", "stamp", "timeout")
_TF_KEYS = ("tf", "fields", "timeout")
_TF_FIELDS = {"translation": "position", "rotation": "orientation"}
_TOPIC = re.compile(r"/?\w+(/\w+)*", re.ASCII)


@dataclass(frozen=True)
class InputSpec:
    """One input as the user wrote it. It has either a `topic` or a `tf`."""

    name: str
    topic: str = ""
    tf: tuple[str, str] | None = None  # the pose of the second frame in the first
    fields: tuple[str, ...] = ()
    joints: tuple[str, ...] = ()
    sectors: int | None = None
    angles: bool = False
    use_header_stamp: bool = True
    timeout: float | None = None

    @property
    def is_personal(self) -> bool:
        return any(PERSON in name for name in self.tf or (self.topic,))

    @property
    def origin(self) -> str:
        """Where the input comes from, for messages to the user."""
        return f"TF {self.tf[0]} -> {self.tf[1]}" if self.tf else self.topic


@dataclass(frozen=True)
class SensingSpec:
    inputs: tuple[InputSpec, ...]
    rate: float | None = None
    episode_gap: float = 2.0
    max_delay: float | None = None
    same_frames: tuple[frozenset[str], ...] = ()  # groups of names that each mean one TF frame

    def leads(self, spec: InputSpec) -> bool:
        """Whether the input starts episodes and keeps them going."""
        return spec.is_personal or not self.has_people

    @property
    def has_people(self) -> bool:
        return any(spec.is_personal for spec in self.inputs)


def parse_sensing(keys: dict[str, Setting]) -> SensingSpec:
    entries = keys["inputs"].entries()
    if not 1 <= len(entries) <= MOST_INPUTS:
        keys["inputs"].refuse(f"give from 1 to {MOST_INPUTS} inputs.")
    return SensingSpec(
        inputs=tuple(_parse_input(name, setting) for name, setting in entries.items()),
        rate=_number(keys, "rate", RATES),
        episode_gap=_number(keys, "episode_gap", EPISODE_GAPS) or SensingSpec.episode_gap,
        max_delay=_number(keys, "max_delay", DELAYS),
        same_frames=_frame_groups(keys["same_frames"]) if "same_frames" in keys else (),
    )


def _frame_groups(setting: Setting) -> tuple[frozenset[str], ...]:
    """A list of names, or several such lists."""
    is_nested = any(item.items() != [item] for item in setting.items())
    groups = []
    for group in setting.items() if is_nested else [setting]:
        names = frozenset("" if item.is_empty else _pattern(item) for item in group.items())
        if len(names) < 2:
            group.refuse("list the names of one frame, like [base_link, robot_1/base_link].")
        groups.append(frozenset(name.lstrip("/") for name in names))
    return tuple(groups)


def _number(keys: dict[str, Setting], key: str, bounds: tuple[float, float]) -> float | None:
    return keys[key].number(*bounds) if key in keys else None


def _parse_input(name: str, setting: Setting) -> InputSpec:
    keys = setting.keys(optional=(*_TOPIC_KEYS, "tf"))
    if ("topic" in keys) == ("tf" in keys):
        setting.refuse("give either `topic: /name` or `tf: [parent, child]`.")
    timeout = _number(keys, "timeout", TIMEOUTS)
    if "tf" in keys:
        for key in keys.keys() - _TF_KEYS:
            keys[key].refuse("this key is for topics, not for TF. Remove it.")
        fields = _tf_fields(keys["fields"]) if "fields" in keys else ("position", "orientation")
        return InputSpec(name, tf=_frames(keys["tf"]), fields=fields, timeout=timeout)
    return InputSpec(
        name,
        topic=_topic(keys["topic"]),
        fields=_fields(keys["fields"]) if "fields" in keys else (),
        joints=keys["joints"].names() if "joints" in keys else (),
        sectors=keys["sectors"].integer(1, MOST_SECTORS) if "sectors" in keys else None,
        angles="angles" in keys and keys["angles"].flag(),
        use_header_stamp="stamp" not in keys or _uses_header(keys["stamp"]),
        timeout=timeout,
    )


def _pattern(setting: Setting) -> str:
    text = re.sub(r"\{\s*person\s*\}", PERSON, setting.text(), flags=re.IGNORECASE)
    if set(text.replace(PERSON, "", 1)) & set("{}"):
        setting.refuse(f"'{text}' may hold {PERSON} once, and no other braces.")
    return text


def _topic(setting: Setting) -> str:
    topic = _pattern(setting).rstrip("/")
    if not _TOPIC.fullmatch(topic.replace(PERSON, "id")):
        setting.refuse(f"'{topic}' is not a topic name. Write it like /hand/pose.")
    return topic


def _frames(setting: Setting) -> tuple[str, str]:
    frames = [_pattern(item).lstrip("/") for item in setting.items()]
    if len(frames) != 2 or frames[0] == frames[1]:
        setting.refuse('give two different frames, like [base_link, "face_{person}"].')
    return frames[0], frames[1]


def _fields(setting: Setting) -> tuple[str, ...]:
    for path in setting.names():
        try:
            parse_path(path)
        except QmindError as error:
            setting.refuse(str(error))
    return setting.names()


def _tf_fields(setting: Setting) -> tuple[str, ...]:
    known = tuple(_TF_FIELDS.values())
    fields = [_TF_FIELDS.get(name.lower(), name.lower()) for name in setting.names()]
    for name in fields:
        if name not in known:
            setting.refuse(f"a TF input has no field '{name}'. {suggest(name, known)}")
    return tuple(name for name in known if name in fields) or known


def _uses_header(setting: Setting) -> bool:
    if (word := setting.text().lower()) not in ("header", "received"):
        setting.refuse(f"'{word}' is neither header nor received.")
    return word == "header"
