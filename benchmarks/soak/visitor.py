"""The simulated people, their sensors, and the ways in which those go wrong."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from support import bags

from qmind_ros.demo.person import RATE, TRIAL_SECONDS, Motion, Person
from qmind_ros.demo.recording import PAUSE_SECONDS
from qmind_ros.demo.task import RIGHT_ACTION, TASK

HAND, GAZE, HEAD = INPUTS = ("hand", "gaze", "head")
PERSONAL_TASK = (
    TASK.replace("/hand/pose, fields: [pose.position]", '"/people/{person}/hand"')
    .replace("/head/gaze, fields: [vector]}", '"/people/{person}/gaze"}\n  head: HEAD')
    .replace("HEAD", '{tf: [base_link, "head_{person}"], fields: [position]}')
    + "stale_after: 1.0\n"
)


class Fault(NamedTuple):
    inputs: tuple[str, ...]
    change: object  # of the true value, the first faulty one and a generator; None is silence
    forbids_after: float = math.inf  # frames, after which no commitment may rest on it


FAULTS = {
    "NaN burst, one input": Fault((HAND,), lambda x, *_: x * math.nan),
    "NaN burst, all inputs": Fault(INPUTS, lambda x, *_: x * math.nan, 0),
    "dead topic": Fault((GAZE,), lambda *_: None),
    "all topics dead": Fault(INPUTS, lambda *_: None),
    "wild samples": Fault((HAND,), lambda x, _, r: x + 1e12 * (r.random() < 0.05)),
    "millimetres": Fault((HAND,), lambda x, *_: 1000 * x, 2),
    "loud noise": Fault((HAND,), lambda x, _, r: r.normal(x, 3.0), 4),
    "frozen sensors": Fault(INPUTS, lambda _, first, __: first, 1),
    "zeros": Fault(INPUTS, lambda x, *_: 0 * x, 0),
    "another frame_id": Fault((HEAD,), lambda *_: None, 5),
}


class Sample(NamedTuple):
    values: dict[str, np.ndarray]
    frame_id: str = "base_link"
    forbidden_by: str = ""  # the fault, once no commitment may rest on it


def readings(motion: Motion) -> dict[str, np.ndarray]:
    """The head leans a little way along the gaze."""
    return {HAND: motion.hand, GAZE: motion.gaze, HEAD: [1.3, 0.0, 1.5] + 0.05 * motion.gaze}


def message(name: str, person: str, seconds: float, xyz: np.ndarray, frame_id: str) -> object:
    if name == HEAD:
        return bags.transform(seconds, "base_link", f"head_{person}", *xyz)
    return bags.make(
        "geometry_msgs/PointStamped",
        bags.header(seconds, frame_id),
        bags.make("geometry_msgs/Point", *xyz),
    )


def write_training_bag(path: Path, seed: int) -> Path:
    person, messages, labels = Person(seed), [], []
    for trial, plan in enumerate(person.plans(rounds=9)):
        start = trial * (TRIAL_SECONDS + PAUSE_SECONDS)
        labels.append((start, start + TRIAL_SECONDS, plan.intent))
        for name, values in readings(person.perform(plan)).items():
            for step, xyz in enumerate(values):
                body = message(name, "p0", seconds := start + step / RATE, xyz, "base_link")
                topic = "/tf" if name == HEAD else f"/people/p0/{name}"
                messages.append((topic, seconds, bags.tf(body) if name == HEAD else body))
    bags.write_labels(bags.write_bag(path, sorted(messages, key=lambda each: each[1])), labels)
    return path


class Visitor:
    """Someone who comes, makes a few trials, and leaves with their topics."""

    inputs: tuple[str, ...] = INPUTS
    faults = FAULTS

    def __init__(self, number: int, counts: Counter) -> None:
        self.name, self.intent, self.silent_ticks = f"p{number}", "", 0
        self.topics = {name: f"/people/{self.name}/{name}" for name in self.inputs if name != HEAD}
        # What was sent: its stamp, the tick at which it was measured, and what was wrong with it.
        self.sent: deque[tuple[int, int, str]] = deque(maxlen=10 * RATE)
        self._counts, self._random = counts, np.random.default_rng(number)
        self.script = self._act(Person(100 + number))

    def is_served_by(self, commitment: Any) -> bool:
        return commitment.action == RIGHT_ACTION[self.intent]

    def _act(self, person: Person) -> Iterator[Sample]:
        for plan in person.plans(rounds=6)[: self._random.integers(2, 20)]:
            self.intent = plan.intent
            yield from self._trial(readings(person.perform(plan)))
            yield from [Sample({})] * round(PAUSE_SECONDS * RATE)

    def _trial(self, true: dict[str, np.ndarray]) -> Iterator[Sample]:
        random, steps = self._random, len(true[HAND])
        name = list(self.faults)[random.integers(len(self.faults))]
        start = random.integers(steps // 2) * (random.random() < 0.7)
        span = range(start, start + random.integers(5, steps) * (random.random() < 0.4))
        self._counts[name] += bool(span)
        fault = self.faults[name]
        for step in range(steps):
            values = {each: true[each][step] for each in self.inputs}
            if step not in span:
                yield Sample(values)
                continue
            for each in fault.inputs:
                values[each] = fault.change(values[each], true[each][start], random)
            values = {each: xyz for each, xyz in values.items() if xyz is not None}
            frame_id = "camera" if name == "another frame_id" else "base_link"
            is_forbidden = step - start >= fault.forbids_after
            yield Sample(
                values, frame_id, f"frame {step - start} of {name}" if is_forbidden else ""
            )
