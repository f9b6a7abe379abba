"""Settling, from the start of each training bag, what the task file leaves open."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from qmind_ros.bags.events import namespace_of, no_topic, topics_of_input
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagLike
from qmind_ros.errors import QmindError
from qmind_ros.sensing.fields import JOINT_STATE, field_names, resolve_tf, resolve_topic
from qmind_ros.sensing.framer import stamp_of
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.layout import MOST_FEATURES, TF_TYPE, InputLayout, Layout
from qmind_ros.sensing.names import absolute
from qmind_ros.sensing.spec import DELAYS, RATES, InputSpec, SensingSpec
from qmind_ros.sensing.tf import TfSampler

if TYPE_CHECKING:
    from qmind_ros.model.task import Task

SURVEYED_MESSAGES = 500  # of each input in each bag
MOST_MEASURED_RATE = 100.0
USUAL_MAX_DELAY = 0.25
_KEPT_BYTES = 8 * 2**20  # of one input's messages, which may be images

_Sample = tuple[Hashable, int, int]  # its publisher or person, its stamp and its receive time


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
        own.period
        for spec, own in zip(sensing.inputs, inputs, strict=True)
        if spec.is_personal or not sensing.has_people
    ]
    rate = sensing.rate or _round_rate(1 / min(leading))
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


def _rough_size(message: Any) -> int:
    arrays = (getattr(getattr(message, name), "nbytes", 0) for name in field_names(message))
    return 1000 + sum(arrays)


def _round_rate(rate: float) -> float:
    rate = min(max(rate, RATES[0]), MOST_MEASURED_RATE)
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
        self._type = ""
        self._messages: list[Any] = []
        self._kept_bytes = self._repeats = 0
        self._steps: list[float] = []
        self._why_missing = ""

    def read(self, bag: Bag, namespace: str) -> None:
        topics = topics_of_input(bag, self.spec, namespace)
        topics = {name: person for name, person in topics.items() if bag.topics[name].count}
        if not topics:
            self._why_missing = f"in {bag.path}, {no_topic(bag, self.spec)}"
            return
        for name in topics:
            self._check_type(bag, name)
        stamps: dict[Hashable, list[int]] = defaultdict(list)
        samples = self._tf_samples(bag, topics) if self.spec.tf else self._samples(bag, topics)
        for stream, stamp_ns, received_ns in itertools.islice(samples, SURVEYED_MESSAGES):
            stamps[stream].append(stamp_ns)
            self.latencies.append((received_ns - stamp_ns) / SECOND)
        for series in stamps.values():
            self._repeats += len(series) - len(set(series))
            self._steps += [(b - a) / SECOND for a, b in itertools.pairwise(series) if b > a]

    def layout(self, episode_gap: float) -> InputLayout:
        spec = self.spec
        if not self.latencies:
            raise QmindError(f"The input '{spec.name}' has no data: {self._why_missing}")
        try:
            own = resolve_tf(spec) if spec.tf else resolve_topic(spec, self._type, self._messages)
        except QmindError as error:
            raise QmindError(f"The input '{spec.name}' ({spec.origin}): {error}") from None
        if not self._steps and self._repeats > 10:
            raise QmindError(
                f"The stamps of the input '{spec.name}' ({spec.origin}) never advance. "
                "Give it `stamp: received`."
            )
        steps = np.array(self._steps or [episode_gap])
        within_episodes = steps[steps <= episode_gap]
        period = usual_period(within_episodes if len(within_episodes) else steps)
        return dataclasses.replace(own, period=period)

    def _check_type(self, bag: Bag, topic: str) -> None:
        kind = bag.topics[topic].type
        self._type = self._type or (TF_TYPE if self.spec.tf else kind)
        if kind != self._type:
            raise QmindError(
                f"{bag.path}: {topic} is a {kind}, but elsewhere the input '{self.spec.name}' is "
                f"a {self._type}. Use bags in which it has one type."
            )

    def _samples(self, bag: Bag, topics: dict[str, str]) -> Iterator[_Sample]:
        for topic, received_ns, message in bag.messages(topics):
            joints = frozenset(message.name) if self._type == JOINT_STATE else frozenset()
            if self._kept_bytes < _KEPT_BYTES:
                self._messages.append(message)
                self._kept_bytes += _rough_size(message)
            stamp_ns, _ = stamp_of(message, received_ns)
            if not self.spec.use_header_stamp:
                stamp_ns = received_ns
            yield (topic, joints), stamp_ns, received_ns
        self._why_missing = " ".join(bag.warnings)

    def _tf_samples(self, bag: Bag, topics: dict[str, str]) -> Iterator[_Sample]:
        sampler = TfSampler([self.spec])
        for topic, received_ns, message in bag.messages(topics):
            static = absolute(topic) != "/tf"
            for _, person, stamp_ns, _, _ in sampler.push(message, static, received_ns):
                yield person, stamp_ns, received_ns
        self._why_missing = f"in {bag.path}, {sampler.why_silent(self.spec)}"
