"""The part of a task file that says what to sense."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate

from qmind_ros.belief.targets.parameters import CUE_WIDTHS, MOST_TARGETS, NONE
from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.names import PERSON, PERSON_PICK, TARGET, parse_path
from qmind_ros.settings import Setting
from qmind_ros.spelling import folded

SENSING_KEYS = ("rate", "episode_gap", "max_delay", "same_frames", "targets", "arrive")
MOST_INPUTS = 64
MOST_CUES = 4  # of one kind
MOST_SECTORS = 360
RATES = (0.1, 2000.0)
EPISODE_GAPS = (0.01, 600.0)
DELAYS = (0.0, 10.0)
TIMEOUTS = (0.001, 1e6)
FED = "input "  # starts the name of a frame that a topic feeds
MEASURES = ("distance", "looks_at")
USUAL_MAX_DELAY = 0.25
LIST_PATH = r"(?P<list>.+)\[(?:(?P<id>[\w.]+)=\{target\}|:)\](?:\.(?P<pose>.+))?"

_TOPIC_KEYS = ("topic", "fields", "joints", "sectors", "angles", "stamp", "timeout")
_TF_KEYS = ("tf", "fields", "stamp", "timeout")
_TOPIC_CUE_KEYS = ("topic", "cue", "fields", "frame_id", "stamp", "timeout")
_TF_CUE_KEYS = ("tf", "cue", "stamp", "timeout")
_TARGETS_KEYS = {"topic": ("position", "frame"), "tf": ("timeout",), "places": ("frame",)}
_FIELDS_IN_FRAME = {"orientation": ("orientation",), "pose": ("position", "orientation")}
_TF_FIELDS = {"translation": "position", "rotation": "orientation"}
_LOOSE_PERSON = re.compile(r"\{\s*person\s*\}", re.IGNORECASE)
TOPIC = re.compile(r"/?[\w-]+(/[\w-]+)*", re.ASCII)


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
    cue: str = ""  # a key of CUE_WIDTHS, in a task with targets
    frame_id: str = ""  # the frame that a cue is in, whatever its header says
    skeleton: tuple[int, int, int] | None = None  # the root, a left point and a right one
    feeds: tuple["InputSpec", ...] = ()  # topics whose poses are frames of its `tf`

    @property
    def first_topic(self) -> str:
        """Where to look when the input is silent."""
        return next((each.topic for each in self.feeds), self.topic) or "/tf"

    @property
    def measure(self) -> str:
        """One of MEASURES, if that is what it takes from its two frames."""
        return self.fields[0] if self.tf and self.fields[0] in MEASURES else ""

    @property
    def own_frame(self) -> str:
        """The TF frame that stands where this input does."""
        return self.tf[1] if self.tf else f"{FED}{self.name}{f' of {PERSON}' * self.is_personal}"

    @property
    def is_personal(self) -> bool:
        return any(PERSON in name for name in self.tf or (self.topic, *self.fields, *self.joints))

    @property
    def origin(self) -> str:
        """Where the input comes from, for messages to the user."""
        return f"TF {self.tf[0]} -> {self.tf[1]}" if self.tf else self.topic


@dataclass(frozen=True)
class TargetsSpec:
    """Where the targets come from: a `topic`, `tf` or fixed `places`."""

    topic: str = ""
    position: str = ""  # a LIST_PATH
    tf: tuple[str, str] | None = None
    places: tuple[tuple[str, tuple[float, float, float]], ...] = ()
    frame: str = ""  # to bring all into; that of the targets if empty
    timeout: float = 1.0  # after which a TF frame that is no longer published has vanished


@dataclass(frozen=True)
class SensingSpec:
    inputs: tuple[InputSpec, ...]
    rate: float | None = None
    episode_gap: float = 2.0
    max_delay: float | None = None
    same_frames: tuple[frozenset[str], ...] = ()  # groups of names that each mean one TF frame
    targets: TargetsSpec | None = None
    arrive: float | None = None

    @property
    def cues(self) -> tuple[str, ...]:
        return tuple(spec.cue for spec in self.inputs)

    @property
    def moving_columns(self) -> list[int]:
        """Where in a frame each cue that `moves` begins."""
        starts = accumulate((CUE_WIDTHS.get(cue, 0) for cue in self.cues), initial=0)
        return [start for start, cue in zip(starts, self.cues, strict=False) if cue == "moves"]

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
    cues = (_parse_cue(name, setting) for name, setting in entries.items())
    sensing = SensingSpec(
        inputs=tuple(cues) if "targets" in keys else _parse_inputs(entries),
        rate=_number(keys, "rate", RATES),
        episode_gap=_number(keys, "episode_gap", EPISODE_GAPS) or SensingSpec.episode_gap,
        max_delay=_number(keys, "max_delay", DELAYS),
        same_frames=_frame_groups(keys["same_frames"]) if "same_frames" in keys else (),
        targets=_parse_targets(keys["targets"]) if "targets" in keys else None,
        arrive=_number(keys, "arrive", (1e-9, 1e9)),
    )
    if sensing.arrive and "moves" not in sensing.cues:
        keys["arrive"].refuse("this needs `targets`, and an input with `cue: moves`.")
    if sensing.targets and sensing.same_frames:
        keys["same_frames"].refuse("with targets, frames are joined through TF. Remove this.")
    if max(map(sensing.cues.count, CUE_WIDTHS)) > MOST_CUES:
        keys["inputs"].refuse(f"give at most {MOST_CUES} cues of a kind.")
    return sensing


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


def _parse_inputs(entries: dict[str, Setting]) -> tuple[InputSpec, ...]:
    """Those that measure between others are read last, wherever they stand."""
    known = (*_TOPIC_KEYS, "tf", "cue", "frame", "skeleton", *MEASURES)
    keys = {name: setting.keys(optional=known) for name, setting in entries.items()}
    sensed = {n: _parse_input(n, entries[n], k) for n, k in keys.items() if not k.keys() & MEASURES}
    return tuple(sensed.get(name) or _parse_measure(name, entries[name], sensed) for name in keys)


def _parse_input(name: str, setting: Setting, keys: dict[str, Setting]) -> InputSpec:
    if "cue" in keys:
        keys["cue"].refuse("a cue is for a task with `targets`. Add those, or remove this.")
    spec = _input_from(name, setting, keys)
    if "skeleton" in keys:
        if spec.angles or "frame" in keys:
            keys["skeleton"].refuse("a skeleton is in its own frame. Remove `frame` and `angles`.")
        points = keys["skeleton"].keys(required=("root", "left", "right"))
        root, left, right = (points[key].integer(0, 999) for key in ("root", "left", "right"))
        if left == right:
            points["right"].refuse("give two different points, such as the shoulders.")
        return replace(spec, skeleton=(root, left, right))
    if "frame" not in keys:
        return spec
    last_step = "".join(spec.fields).rpartition(".")[2]
    fields = _FIELDS_IN_FRAME.get(last_step, ("position",))
    ends = _pattern(keys["frame"]).lstrip("/"), spec.own_frame
    feeds = _feeds_of(spec, keys["frame"])
    return InputSpec(name, tf=ends, fields=fields, timeout=spec.timeout, feeds=feeds)


def _parse_measure(name: str, setting: Setting, sensed: dict[str, InputSpec]) -> InputSpec:
    measure = next(key for key in map(str.lower, setting.entries()) if key in MEASURES)
    keys = setting.keys(required=[measure], optional=["timeout"])
    ends = _frames(keys[measure])
    first, second = (sensed[end].own_frame if end in sensed else end for end in ends)
    feeds = tuple(f for end in ends if end in sensed for f in _feeds_of(sensed[end], keys[measure]))
    timeout = _number(keys, "timeout", TIMEOUTS)
    return InputSpec(name, tf=(first, second), fields=(measure,), timeout=timeout, feeds=feeds)


def _feeds_of(spec: InputSpec, setting: Setting) -> tuple[InputSpec, ...]:
    if spec.tf:
        return spec.feeds
    if len(spec.fields) > 1 or spec.joints or spec.sectors or spec.angles or spec.skeleton:
        setting.refuse(
            f"this needs the input '{spec.name}' to be one pose or point. Give it one path."
        )
    return (spec,)


def _parse_cue(name: str, setting: Setting) -> InputSpec:
    is_tf = "tf" in map(str.lower, setting.entries())
    keys = setting.keys(optional=_TF_CUE_KEYS if is_tf else _TOPIC_CUE_KEYS)
    if "cue" not in keys:
        setting.refuse(f"say what this input does, with `cue:` and {' or '.join(CUE_WIDTHS)}.")
    if (cue := keys["cue"].text().lower()) not in CUE_WIDTHS:
        keys["cue"].refuse(f"'{cue}' is not a cue. {suggest(cue, CUE_WIDTHS)}")
    if is_tf and cue == "steers":
        keys["cue"].refuse("TF holds no commands. Give the topic of the velocity.")
    frame_id = keys["frame_id"].text() if "frame_id" in keys else ""
    spec = replace(_input_from(name, setting, keys), cue=cue, frame_id=frame_id)
    if not is_tf and len(spec.fields) > (1 if cue == "points" else 3):
        keys["fields"].refuse(
            "give one path to a pose or a vector, or those of a vector's numbers."
        )
    return spec


def _input_from(name: str, setting: Setting, keys: dict[str, Setting]) -> InputSpec:
    if ("topic" in keys) == ("tf" in keys):
        setting.refuse("give either `topic: /name` or `tf: [parent, child]`.")
    timeout = _number(keys, "timeout", TIMEOUTS)
    uses_header = "stamp" not in keys or _uses_header(keys["stamp"])
    if "tf" in keys:
        for key in keys.keys() - {*_TF_KEYS, "cue"}:
            keys[key].refuse("this key is for topics, not for TF. Remove it.")
        fields = _tf_fields(keys["fields"]) if "fields" in keys else ("position", "orientation")
        return InputSpec(
            name,
            tf=_frames(keys["tf"]),
            fields=fields,
            use_header_stamp=uses_header,
            timeout=timeout,
        )
    return InputSpec(
        name,
        topic=_topic(keys["topic"]),
        fields=_fields(keys["fields"]) if "fields" in keys else (),
        joints=keys["joints"].names() if "joints" in keys else (),
        sectors=keys["sectors"].integer(1, MOST_SECTORS) if "sectors" in keys else None,
        angles="angles" in keys and keys["angles"].flag(),
        use_header_stamp=uses_header,
        timeout=timeout,
    )


def _parse_targets(setting: Setting) -> TargetsSpec:
    given = setting.keys(optional=(*_TARGETS_KEYS, "position", "frame", "timeout"))
    if len(sources := given.keys() & _TARGETS_KEYS) != 1:
        setting.refuse("give one of `topic`, `tf` and `places`.")
    source = sources.pop()
    keys = setting.keys(required=[source], optional=_TARGETS_KEYS[source])
    frame = keys["frame"].text().lstrip("/") if "frame" in keys else ""
    if source == "places":
        return TargetsSpec(places=_parse_places(keys["places"]), frame=frame)
    if source == "tf":
        frames = [_pattern(item, TARGET).lstrip("/") for item in keys["tf"].items()]
        if [TARGET in each for each in frames] != [False, True]:
            keys["tf"].refuse('give a frame and the targets\', like [base_link, "cup_{target}"].')
        timeout = _number(keys, "timeout", TIMEOUTS) or TargetsSpec.timeout
        return TargetsSpec(tf=(frames[0], frames[1]), timeout=timeout)
    if PERSON in (topic := _topic(keys["topic"])):
        keys["topic"].refuse(f"all people share the targets. Remove {PERSON}.")
    return TargetsSpec(
        topic, _list_path(keys["position"]) if "position" in keys else "", frame=frame
    )


def _list_path(setting: Setting) -> str:
    text = _pattern(setting, TARGET).replace(" ", "")
    if not (parts := re.fullmatch(LIST_PATH, text)):
        setting.refuse('write it like "objects[name={target}].centre", or "objects[:].centre".')
    for path in filter(None, parts.groups()):
        _check_path(setting, path)
    return text


def _parse_places(setting: Setting) -> tuple[tuple[str, tuple[float, float, float]], ...]:
    places: dict[str, tuple[float, float, float]] = {}
    for name, place in setting.entries().items():
        numbers = [each.number(-1e12, 1e12) for each in place.items()]
        if len(numbers) not in (2, 3):
            place.refuse("write it like [4, 0.5, 0].")
        if folded(name) in (NONE, *map(folded, places)):
            place.refuse(f"this is `{NONE}`, or another's name in another letter case. Rename it.")
        x, y, z, *_ = *numbers, 0.0
        places[name] = x, y, z
    if not 1 <= len(places) <= MOST_TARGETS:
        setting.refuse(f"give from 1 to {MOST_TARGETS} places.")
    return tuple(places.items())


def _pattern(setting: Setting, placeholder: str = PERSON) -> str:
    loose = rf"\{{\s*{placeholder.strip('{}')}\s*\}}"
    text = re.sub(loose, placeholder, setting.text(), flags=re.IGNORECASE)
    if set(text.replace(placeholder, "", 1)) & set("{}"):
        setting.refuse(f"'{text}' may hold {placeholder} once, and no other braces.")
    return text


def _topic(setting: Setting) -> str:
    topic = _pattern(setting).rstrip("/")
    if not TOPIC.fullmatch(topic.replace(PERSON, "id")):
        setting.refuse(f"'{topic}' is not a topic name. Write it like /hand/pose.")
    return topic


def _frames(setting: Setting) -> tuple[str, str]:
    frames = [_pattern(item).lstrip("/") for item in setting.items()]
    if len(frames) != 2 or frames[0] == frames[1]:
        setting.refuse('give two different frames, like [base_link, "face_{person}"].')
    return frames[0], frames[1]


def _fields(setting: Setting) -> tuple[str, ...]:
    paths = tuple(_LOOSE_PERSON.sub(PERSON, path).replace(" ", "") for path in setting.names())
    for path in paths:
        _check_path(setting, PERSON_PICK.sub("", path, count=1))
    lists = {path[: pick.end()] if (pick := PERSON_PICK.search(path)) else "" for path in paths}
    if len(lists) > 1 or any(each.count("[") > 1 for each in lists):
        setting.refuse(f"with {PERSON}, start every path alike: bodies[id={PERSON}].")
    return paths


def _check_path(setting: Setting, path: str) -> None:
    try:
        parse_path(path)
    except QmindError as error:
        setting.refuse(str(error))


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
