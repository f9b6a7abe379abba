"""Playing a bag through a Framer, exactly as the belief node would see it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qmind_ros.bags.reader import Bag, Message
from qmind_ros.bags.robots import hide_other_robots
from qmind_ros.errors import QmindError, suggest
from qmind_ros.sensing.frames import SECOND, Frame, FrameEvent
from qmind_ros.sensing.layout import ANY_TYPE, TF_TOPICS, TF_TYPE, Layout
from qmind_ros.sensing.names import absolute, person_in
from qmind_ros.sensing.ros4hri import MATCH_TYPE, is_match_topic
from qmind_ros.sensing.source import InputHealth
from qmind_ros.sensing.spec import InputSpec, SensingSpec
from qmind_ros.sensing.targets.framer import TargetFramer, make_framer

LABEL_TYPE = "qmind_ros/msg/Label"
EPISODE_END_TYPE = "qmind_ros/msg/EpisodeEnd"
OTHER_CLOCK_NS = SECOND // 2  # stamps this far from receive times are on another clock
_PROGRESS_MESSAGES = 1000
_FRAMES_TO_TIME = 20  # of an episode; a frame may go out late, but never early


def clock_offset(stamp_ns: int, received_ns: int) -> int:
    """What turns receive times into stamps: nothing, unless they are on different clocks."""
    return stamp_ns - received_ns if abs(stamp_ns - received_ns) > OTHER_CLOCK_NS else 0


def topics_of_type(bag: Bag, message_type: str) -> list[str]:
    return [name for name, topic in bag.topics.items() if topic.type == message_type]


def topics_of_input(bag: Bag, spec: InputSpec, namespace: str) -> dict[str, str]:
    """The bag's topics that feed an input, each with its person."""
    if spec.tf:
        fed = (name for feed in spec.feeds for name in topics_of_input(bag, feed, namespace))
        return dict.fromkeys([*fed, *(n for n in bag.topics if absolute(n) in TF_TOPICS)], "")
    pattern = absolute(spec.topic, namespace)
    people = {name: person_in(absolute(name), pattern) for name in bag.topics}
    return {name: person for name, person in people.items() if person is not None}


def namespace_of(bag: Bag, sensing: SensingSpec) -> str:
    """Where the task's relative topics lie in this bag: at the top, or else in one namespace."""
    specs = [each for spec in sensing.inputs for each in (spec, *spec.feeds)]
    relative = [spec for spec in specs if spec.topic and not spec.topic.startswith("/")]
    if not relative or any(topics_of_input(bag, spec, "") for spec in relative):
        return ""
    found = set()
    for spec in relative:
        for name in bag.topics:
            namespace = name.rsplit("/", spec.topic.count("/") + 1)[0]
            if person_in(absolute(name), absolute(spec.topic, namespace)) is not None:
                found.add(namespace)
    if len(found) > 1:
        raise QmindError(
            f"{bag.path} has the task's relative topics in several namespaces "
            f"({', '.join(sorted(found))}). Write the topics in full."
        )
    return found.pop() if found else ""


def keep_to_our_robot(bag: Bag, sensing: SensingSpec) -> None:
    namespace = namespace_of(bag, sensing)
    hide_other_robots(bag, [t for s in sensing.inputs for t in topics_of_input(bag, s, namespace)])


def no_topic(bag: Bag, spec: InputSpec) -> str:
    """Why an input has no messages in a bag."""
    wanted = spec.first_topic
    if wanted in bag.topics:
        return f"{wanted} has no messages. Check that it is published while you record."
    return f"there is no topic {wanted}. {suggest(wanted, bag.topics)}"


def _list_input(sensing: SensingSpec) -> InputSpec:
    assert sensing.targets
    return InputSpec("targets", sensing.targets.topic)


class Playback:
    """Iterate for a bag's frames and episode ends. The other attributes are whole after that."""

    def __init__(
        self,
        bag: Bag,
        sensing: SensingSpec,
        layout: Layout,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.label_messages: list[Message] = []
        self.clock_offset_ns = 0  # in the first episode
        self._leads: dict[int, list[int]] = {}  # of each episode's first stamps over receive times
        self.health: list[InputHealth] = []
        self.warnings: list[str] = []
        self._bag, self._sensing, self._progress = bag, sensing, progress
        self._namespace = namespace_of(bag, sensing)
        self._framer = make_framer(sensing, layout, self._namespace)
        self._topics: set[str] = set()
        for spec, own in zip(sensing.inputs, layout.inputs, strict=True):
            for name in topics_of_input(bag, spec, self._namespace):
                kind = bag.topics[name].type
                if bag.topics[name].count and own.message_type not in (kind, ANY_TYPE):
                    raise QmindError(
                        f"{bag.path}: {name} is a {kind}, but the input '{spec.name}' is read "
                        f"from a {own.message_type}. Use bags in which it has that type."
                    )
                self._topics.add(name)
        if sensing.targets:
            self._topics |= {t for t in topics_of_type(bag, TF_TYPE) if absolute(t) in TF_TOPICS}
            self._topics |= {*topics_of_input(bag, _list_input(sensing), self._namespace)}
        matches = (name for name in topics_of_type(bag, MATCH_TYPE) if is_match_topic(name))
        self._topics |= {name for name in matches if self._framer.wanted_type(name)}
        keep_to_our_robot(bag, sensing)

    def drift_ns(self, episode: int) -> int:
        """How far either clock has jumped against the other, since the first episode."""
        leads = self._leads.get(episode)
        return clock_offset(max(leads), self.clock_offset_ns) if leads else 0

    def __iter__(self) -> Iterator[FrameEvent]:
        return self.play(lambda *_: None, ())

    def play(
        self, on_other: Callable[[Any, int], None], others: Sequence[str]
    ) -> Iterator[FrameEvent]:
        """Hand each message of the `others` topics, and its time, to `on_other` in its turn."""
        bag, framer = self._bag, self._framer
        labels, ends = topics_of_type(bag, LABEL_TYPE), topics_of_type(bag, EPISODE_END_TYPE)
        inputs = {name: absolute(name) for name in self._topics}
        messages = bag.messages([*inputs, *labels, *ends, *others])
        for count, (topic, received_ns, message) in enumerate(messages):
            if self._progress and count % _PROGRESS_MESSAGES == 0:
                self._progress((received_ns - bag.start_ns) / max(bag.end_ns - bag.start_ns, 1))
            if topic in inputs:
                events = framer.push(inputs[topic], message, received_ns)
                if events and isinstance(newest := events[-1], Frame):
                    self._time(newest, received_ns)
                yield from events
            elif topic in ends:
                yield from framer.push_episode_end(message, received_ns)
            elif topic in labels:
                self.label_messages.append((topic, received_ns, message))
            else:
                yield from framer.tick(received_ns)
                drift_ns = self.drift_ns(next(reversed(self._leads), 0))
                on_other(message, received_ns + self.clock_offset_ns + drift_ns)
        last = framer.finish()
        yield from last
        self.health = framer.health(bag.end_ns)
        self._report(bool(self._leads or last))

    def _time(self, frame: Frame, received_ns: int) -> None:
        if len(leads := self._leads.setdefault(frame.episode, [])) < _FRAMES_TO_TIME:
            leads.append(frame.stamp_ns - received_ns)
            if frame.episode == next(iter(self._leads)):
                self.clock_offset_ns = clock_offset(max(leads), 0)

    def _report(self, has_frames: bool) -> None:
        bag, problems = self._bag, []
        for spec, health in zip(self._sensing.inputs, self.health, strict=True):
            if not health.messages:
                has_tf = spec.tf and topics_of_input(bag, spec, "")
                cause = health.hint if has_tf else no_topic(bag, spec)
                problems.append(f"input '{spec.name}' is missing throughout: {cause}")
            for cause, count in health.drops.items():
                problems.append(
                    f"input '{spec.name}': {count:,} of {health.messages:,} messages were "
                    f"dropped, as {cause}."
                )
            if health.late:
                problems.append(
                    f"input '{spec.name}': {health.late:,} of {health.messages:,} messages came "
                    "after their frame. Raise `max_delay` to wait for them."
                )
        if isinstance(self._framer, TargetFramer):
            problems += self._problems_of_targets(self._framer)
        if not has_frames:
            raise QmindError(f"{bag.path} gives no frames: " + " ".join(problems + bag.warnings))
        self.warnings = [*bag.warnings, *(f"{bag.path}: {problem}" for problem in problems)]

    def _problems_of_targets(self, framer: TargetFramer) -> list[str]:
        spec = _list_input(self._sensing)
        if spec.topic and not any(
            self._bag.topics[name].count
            for name in topics_of_input(self._bag, spec, self._namespace)
        ):
            return [f"it has no targets: {no_topic(self._bag, spec)}"]
        if not framer.has_had_targets and not framer.faults:
            return ["no frame has a target. Check `targets` in the task."]
        faults = framer.faults.items()
        return [f"in {count:,} frames targets are missing: {cause}." for cause, count in faults]
