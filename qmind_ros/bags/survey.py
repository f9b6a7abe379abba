"""Settling, from the start of each training bag, what the task file leaves open."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from qmind_ros.bags.playback import namespace_of, no_topic, topics_of_input
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagLike
from qmind_ros.errors import PlacedError, QmindError
from qmind_ros.sensing.fields import JOINT_STATE, field_names, resolve_tf, resolve_topic
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.geometry import Feeds
from qmind_ros.sensing.layout import MOST_FEATURES, TF_TOPICS, TF_TYPE, InputLayout, Layout
from qmind_ros.sensing.losses import find_losses
from qmind_ros.sensing.names import absolute, frame_names
from qmind_ros.sensing.readers import UNREADABLE
from qmind_ros.sensing.spec import DELAYS, RATES, USUAL_MAX_DELAY, InputSpec, SensingSpec
from qmind_ros.sensing.splitting import as_split, make_splitter
from qmind_ros.sensing.stamps import Stamper
from qmind_ros.sensing.targets.cues import resolve_cue
from qmind_ros.sensing.tf import TfSampler

if TYPE_CHECKING:
    from qmind_ros.model.task import Task

# Each input is read in each bag until both of these are reached.
SURVEYED_MESSAGES = 500
SURVEYED_SECONDS = 5
MOST_MEASURED_RATE, MOST_CUE_RATE = 100.0, 30.0
MOST_FRAME_IDS = 16  # with more, the field is being used for something else
_KEPT_BYTES = 8 * 2**20  # of one input's messages, which may be images

_Arrival = tuple[str, frozenset[str], int, int]  # topic or person, joints, stamp, receive time


def survey_layout(paths: Sequence[BagLike], task: "Task") -> Layout:
    sensing = task.sensing
    surveys = [_InputSurvey(spec) for spec in sensing.inputs]
    for path in paths:
        with Bag(path) as bag:
            namespace = namespace_of(bag, sensing)
            for each in surveys:
                each.read(bag, namespace)
    inputs = tuple(each.layout(sensing.episode_gap) for each in surveys)
    if (width := sum(len(each.features) for each in inputs)) > MOST_FEATURES:
        raise QmindError(
            f"The inputs have {width:,} numbers, and at most {MOST_FEATURES:,} are allowed. "
            "Choose fewer with `fields`."
        )
    leading = [
        own.period for spec, own in zip(sensing.inputs, inputs, strict=True) if sensing.leads(spec)
    ]
    most_rate = MOST_CUE_RATE if sensing.targets else MOST_MEASURED_RATE
    rate = sensing.rate or _round_rate(min(1 / min(leading), most_rate))
    delay = round(USUAL_MAX_DELAY + _latency_spread(surveys), 2)
    return Layout(rate, delay if sensing.max_delay is None else sensing.max_delay, inputs)


def survey_input(bag: Bag, spec: InputSpec) -> tuple[InputLayout, float]:
    """One input's layout in one bag, and the seconds from its stamps to their arrival."""
    survey = _InputSurvey(spec)
    survey.read(bag, "")
    return survey.layout(SensingSpec.episode_gap), float(np.median(survey.latencies))


def usual_period(steps: np.ndarray) -> float:
    """The mean of the steps between samples, without pauses. A median fails on bursts."""
    return float(steps[steps <= 1.5 * np.percentile(steps, 90, method="lower")].mean())


def period_within_episodes(steps: Sequence[float], episode_gap: float) -> float:
    every = np.array(steps or [episode_gap])
    within_episodes = every[every <= episode_gap]
    return usual_period(within_episodes if len(within_episodes) else every)


def _round_rate(rate: float) -> float:
    rate = max(rate, RATES[0])
    return float(round(rate)) if abs(rate - round(rate)) < 0.005 * rate else float(f"{rate:.3g}")


def _latency_spread(surveys: list["_InputSurvey"]) -> float:
    """How much later the slowest input arrives than the quickest, in seconds."""
    latency = {each.spec.name: float(np.median(each.latencies)) for each in surveys}
    first, last = min(latency, key=latency.__getitem__), max(latency, key=latency.__getitem__)
    spread = latency[last] - latency[first]
    if spread > DELAYS[1] - 1:
        other = max(first, last, key=lambda name: abs(latency[name]))
        raise QmindError(
            f"The stamps of the inputs '{first}' and '{last}' are {spread:,.1f} s apart, so they "
            f"are not on one clock. Synchronise the clocks, or give '{other}' `stamp: received`."
        )
    return spread


class _InputSurvey:
    def __init__(self, spec: InputSpec) -> None:
        self.spec = spec
        self.latencies: list[float] = []
        self._type = self._why_missing = ""
        self._messages: list[Any] = []
        self._shapes: set[Hashable] = set()
        self._kept_bytes = self._repeats = 0
        self._resolved = False
        self._frame_names: dict[tuple[str, str], None] = {}
        self._steps: dict[frozenset[str], list[float]] = defaultdict(list)  # by publisher's joints

    def read(self, bag: Bag, namespace: str) -> None:
        people = topics_of_input(bag, self.spec, namespace)
        topics = {topic: person for topic, person in people.items() if bag.topics[topic].count}
        if not topics:
            self._why_missing = f"in {bag.path}, {no_topic(bag, self.spec)}"
            return
        for name in () if self.spec.feeds else topics:
            self._check_type(bag, name)
        samples = (
            self._tf_samples(bag, topics, namespace) if self.spec.tf else self._samples(bag, topics)
        )
        last: dict[Hashable, int] = {}
        first_ns, enough = None, SURVEYED_MESSAGES
        for count, (owner, joints, stamp_ns, received_ns) in enumerate(samples):
            step_ns = stamp_ns - last.get((owner, joints), stamp_ns + 1)
            last[owner, joints] = stamp_ns
            self._repeats += step_ns == 0
            if step_ns > 0:
                self._steps[joints].append(step_ns / SECOND)
            self.latencies.append((received_ns - stamp_ns) / SECOND)
            first_ns = received_ns if first_ns is None else first_ns
            if count >= enough and received_ns - first_ns >= SURVEYED_SECONDS * SECOND:
                # A joint or a detection may first appear later, so go on while one is lacking.
                if self._resolves():
                    break
                enough = 2 * count

    def layout(self, episode_gap: float) -> InputLayout:
        name, origin = self.spec.name, self.spec.origin
        if not self.latencies:
            raise QmindError(f"The input '{name}' has no data: {self._why_missing}")
        try:
            own = self._resolve()
        except QmindError as error:
            raise PlacedError(f"The input '{name}' ({origin})", str(error)) from None
        if not self._steps and self._repeats > 10:
            raise QmindError(
                f"The stamps of the input '{name}' ({origin}) never advance. "
                "Give it `stamp: received`."
            )
        used = [s for joints, s in self._steps.items() if not own.joints or joints & {*own.joints}]
        periods = [period_within_episodes(steps, episode_gap) for steps in used or [[]]]
        own = dataclasses.replace(own, period=min(periods), slowest_period=max(periods))
        if self.spec.cue:
            return own
        losses = () if self.spec.tf else tuple(find_losses(own, self._messages))
        return dataclasses.replace(own, frame_ids=self._frame_ids(), losses=losses)

    def _frame_ids(self) -> tuple[str, ...]:
        """An id such as 1 may stand in a shared frame's name by chance, so both forms are kept."""
        plain, general = (dict.fromkeys(n[form] for n in self._frame_names) for form in (0, 1))
        if len(plain) <= MOST_FRAME_IDS:
            return tuple(general | plain)
        return tuple(general) if len(general) <= MOST_FRAME_IDS else ()

    def _resolve(self) -> InputLayout:
        spec = as_split(self.spec)
        if spec.cue:
            return resolve_cue(spec, self._messages)
        return resolve_tf(spec) if spec.tf else resolve_topic(spec, self._type, self._messages)

    def _resolves(self) -> bool:
        with suppress(QmindError):
            self._resolved = self._resolved or bool(self._resolve())
        return self._resolved

    def _check_type(self, bag: Bag, topic: str) -> None:
        kind = bag.topics[topic].type
        self._type = self._type or (TF_TYPE if self.spec.tf else kind)
        if kind != self._type:
            raise QmindError(
                f"{bag.path}: {topic} is a {kind}, but elsewhere the input '{self.spec.name}' is "
                f"a {self._type}. Use bags in which it has one type."
            )

    def _samples(self, bag: Bag, topics: dict[str, str]) -> Iterator[_Arrival]:
        split, stamper = make_splitter(self.spec), Stamper(self.spec.use_header_stamp)
        self._why_missing = f"in {bag.path}, no one is listed in {self.spec.topic}."
        for topic, received_ns, whole in bag.messages(topics):
            try:
                shares = split(whole, topics[topic])
            except UNREADABLE as error:
                raise PlacedError(f"The input '{self.spec.name}' ({topic})", f"{error}.") from None
            for person, message, stamped in shares:
                joints = frozenset(message.name if self._type == JOINT_STATE else ())
                self._keep(message, joints)
                stamp_ns, frame_id = stamper.read(stamped, person, received_ns)
                self._frame_names[frame_names(frame_id, person)] = None
                yield person or topic, joints, stamp_ns, received_ns
        self._why_missing = " ".join(bag.warnings) or self._why_missing

    def _keep(self, message: Any, joints: frozenset[str]) -> None:
        """Keep the first messages, and after them one of each new shape."""
        fields = (getattr(message, name) for name in field_names(message))
        arrays = [field for field in fields if isinstance(field, np.ndarray | list)]
        shape = joints, *map(len, arrays)
        if self._kept_bytes < _KEPT_BYTES * (1 if shape in self._shapes else 2):
            self._shapes.add(shape)
            self._messages.append(message)
            self._kept_bytes += 1000 + sum(getattr(a, "nbytes", 100 * len(a)) for a in arrays)

    def _tf_samples(self, bag: Bag, topics: dict[str, str], namespace: str) -> Iterator[_Arrival]:
        sampler, feeds = TfSampler([self.spec]), Feeds([self.spec], namespace)
        for name, received_ns, message in bag.messages(topics):
            if (topic := absolute(name)) in TF_TOPICS:
                samples = sampler.push(message, topic != "/tf", received_ns)
            else:
                samples = sampler.add(feeds.read(topic, message, received_ns), False, received_ns)
            for _, person, stamp_ns, _, _ in samples:
                stamp_ns = stamp_ns if self.spec.use_header_stamp else received_ns
                yield person, frozenset(), stamp_ns, received_ns
        self._why_missing = f"in {bag.path}, {sampler.why_silent(self.spec)}"
