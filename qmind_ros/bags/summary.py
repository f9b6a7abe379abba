"""What a bag holds, with no task to go by: its topics' timing and values, and its labels."""

import math
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from qmind_ros.bags.label_file import BagTimes
from qmind_ros.bags.label_sources import BagLabels
from qmind_ros.bags.labels import UNLABELLED
from qmind_ros.bags.message_types import field_type
from qmind_ros.bags.playback import clock_offset
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.survey import (
    SURVEYED_MESSAGES,
    SURVEYED_SECONDS,
    period_within_episodes,
    usual_period,
)
from qmind_ros.errors import PlacedError
from qmind_ros.sensing.fields import LASER_SCAN, QUATERNION, field_names
from qmind_ros.sensing.frames import SECOND
from qmind_ros.sensing.spec import SensingSpec
from qmind_ros.sensing.stamps import Stamper

# A gap is a silence longer than both of these.
GAP_PERIODS = 5
LEAST_GAP = 0.1


@dataclass
class TopicSummary:
    type: str
    messages: int
    rate: float | None = None  # messages a second, without the gaps
    gaps: int = 0
    longest_gap: float = 0.0  # seconds
    invalid: int = 0  # messages with NaN, infinity, a zero quaternion or a scan with no return
    invalid_fields: list[str] = field(default_factory=list)
    unreadable: str | None = None  # why its messages cannot be read


@dataclass(frozen=True)
class Contents:
    topics: dict[str, TopicSummary]
    clock_offset_ns: int


def summarise_topics(bag: Bag) -> Contents:
    topics = {name: TopicSummary(t.type, t.count) for name, t in bag.topics.items() if t.count}
    arrivals: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for topic, received_ns in bag.arrivals(topics):
        arrivals[topic].append(received_ns)
    for topic, times in arrivals.items():
        _measure_timing(topics[topic], np.diff(np.array(times)) / SECOND)
    offset_ns = 0
    stamps: dict[str, array[int]] = defaultdict(lambda: array("q"))
    stampers = {topic: Stamper(uses_header=True) for topic in topics}
    for topic, received_ns, message in bag.messages(_topics_with_floats(bag, topics)):
        if fields := list(_invalid_fields(message, "")):
            summary = topics[topic]
            summary.invalid += 1
            summary.invalid_fields = list(dict.fromkeys(summary.invalid_fields + fields))
        if hasattr(message, "header"):
            stamps[topic].append(stampers[topic].read(message, "", received_ns)[0])
            offset_ns = clock_offset(stamps[topic][-1], received_ns)
    # The rate is that of the first stamps, as training takes it.
    for topic, times in (arrivals | stamps).items():
        surveyed = bisect_left(arrivals[topic], arrivals[topic][0] + SURVEYED_SECONDS * SECOND)
        every = np.diff(times[: 1 + max(surveyed, SURVEYED_MESSAGES)]) / SECOND
        if steps := every[every > 0].tolist():
            topics[topic].rate = round(
                1 / period_within_episodes(steps, SensingSpec.episode_gap), 3
            )
    return Contents(topics, offset_ns)


def _measure_timing(summary: TopicSummary, steps: np.ndarray) -> None:
    if len(steps) and (period := usual_period(steps) or float(steps.mean())) > 0:
        gaps = steps[steps > max(GAP_PERIODS * period, LEAST_GAP)]
        summary.gaps, summary.longest_gap = len(gaps), round(float(gaps.max(initial=0)), 3)


def _topics_with_floats(bag: Bag, topics: dict[str, TopicSummary]) -> list[str]:
    """Only these can hold invalid values, so images and point clouds are never unpacked."""
    found = []
    for name, summary in topics.items():
        try:
            store = bag.typestore(name)
        except PlacedError as error:
            summary.unreadable = error.cause
            continue
        kinds = (field_type(kind) for _, fields in store.fielddefs.values() for _, kind in fields)
        if any(kind in ("float32", "float64") for kind in kinds):
            found.append(name)
    return found


def _invalid_fields(message: Any, prefix: str) -> Iterator[str]:
    if message.__msgtype__ == LASER_SCAN:
        if not (np.isinf(message.ranges) | (message.ranges >= message.range_min)).any():
            yield f"{prefix}ranges"
    elif message.__msgtype__ == QUATERNION:
        if not 0 < math.hypot(message.x, message.y, message.z, message.w) < math.inf:
            yield prefix.rstrip(".") or "w"
    else:
        for name in _measured_fields(message.__class__):
            value = getattr(message, name)
            if isinstance(value, float | np.ndarray):
                if not (math.isfinite(value) if type(value) is float else np.isfinite(value).all()):
                    yield prefix + name
                continue
            for inner in value if isinstance(value, list) else (value,):
                if hasattr(inner, "__msgtype__"):
                    yield from _invalid_fields(inner, f"{prefix}{name}.")


@cache
def _measured_fields(message_class: Any) -> list[str]:
    return [name for name in field_names(message_class) if name != "header"]


def labelled_seconds(bag: Bag, offset_ns: int) -> dict[str, float]:
    """For each intent that the labels name, how much of the bag they cover, summed over people."""
    labels, first_ns, last_ns = BagLabels(bag), bag.start_ns + offset_ns, bag.end_ns + offset_ns
    intents, times = labels.intents, BagTimes(first_ns, first_ns, last_ns, offset_ns, SECOND // 10)
    intervals = labels.intervals(intents, times, labels.people)
    covered: Counter[int] = Counter()
    reached: dict[tuple[str, int], int] = {}
    for start_ns, end_ns, intent, person in sorted(intervals):
        start_ns = max(start_ns, reached.get((person, intent), first_ns))
        if intent != UNLABELLED and (end_ns := min(end_ns, last_ns)) > start_ns:
            covered[intent] += end_ns - start_ns
            reached[person, intent] = end_ns
    return {name: round(covered[index] / SECOND, 3) for index, name in enumerate(intents)}
