"""Why the robot acted: what a bag recorded of it, and what a model makes of the bag."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qmind_ros.bags.conduct import recorded
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.targets.parameters import NONE
from qmind_ros.decision.events import OPEN, Commitment, Outcome, Question
from qmind_ros.model.model import Model
from qmind_ros.replay.run import replay
from qmind_ros.sensing.frames import SECOND
from qmind_ros.viewer.tracks import Track
from qmind_ros.viewer.viewed_bag import ViewedBag

MOST_BELIEFS = 65  # lines; targets with later ids are not drawn


class Happening(NamedTuple):
    time: float
    person: str
    kind: str  # question, answer, commitment, retraction or outcome
    text: str
    is_recorded: bool  # and not the model's


def recorded_happenings(bag: Bag) -> list[Happening]:
    events = recorded(bag, Question, Commitment, Outcome)
    return [_happening(event, (at_ns - bag.start_ns) / SECOND, "", True) for event, at_ns in events]


def _happening(event: Any, time: float, reason: str, is_recorded: bool) -> Happening:
    if isinstance(event, Commitment):
        kind, target = "retraction" if event.retracted else "commitment", f" {event.target}"
        text, reason = (
            f"{event.action}{target.rstrip()} ({event.confidence:.0%} sure)",
            event.reason,
        )
    elif isinstance(event, Outcome):
        kind, meant = "outcome", f"they meant {event.intent}" if event.intent else ""
        text = ", ".join(filter(None, ["wrong" * event.wrong, meant])) or "confirmed"
    elif event.state in (OPEN, ""):
        kind, text = "question", event.text
    else:
        kind, text, reason = "answer", event.answer or event.state.replace("_", " "), ""
    return Happening(
        time, event.person, kind, f"{text} – {reason}" if reason else text, is_recorded
    )


class Replayed:
    """The beliefs have a column for each of `names`, then the coherence and the familiarity."""

    def __init__(
        self, bag: Bag, viewed: ViewedBag, model: Model, progress: Callable[[float], None]
    ) -> None:
        self.names = model.task.intents or (*viewed.target_ids[: MOST_BELIEFS - 1], NONE)
        self.happenings: list[Happening] = []
        self._viewed = viewed
        self._rows: dict[tuple[str, int], tuple[array, array]] = {}
        self._states: dict[str, list[tuple[float, str, str]]] = defaultdict(list)
        self.notes = replay(bag, model, [self._take], progress).warnings
        by_person = defaultdict(list)
        for (person, _), (times, rows) in self._rows.items():
            by_person[person].append((np.asarray(times), np.reshape(rows, (len(times), -1))))
        self.beliefs = {person: Track.of(own) for person, own in by_person.items()}
        self._rows.clear()
        coherence = max(float(each.values[:, -2].max()) for each in self.beliefs.values())
        self.ranges = np.array([[0.0] * (len(self.names) + 2), [1.0] * (len(self.names) + 2)])
        self.ranges[1, -2] = coherence or 1.0

    def state_at(self, person: str, time: float) -> Sequence[str]:
        """The decision's state, and its reason."""
        states = self._states.get(person, [])
        place = bisect_right(states, time, key=lambda each: each[0])
        return states[place - 1][1:] if place else ()

    def _take(self, estimate: Estimate | None, events: list[Any]) -> None:
        if estimate is None:
            return
        zero_ns = self._viewed.start_ns + self._viewed.drift_ns(estimate.stamp_ns)
        time, decision = (estimate.stamp_ns - zero_ns) / SECOND, events[-1]
        told = (each for each in events if isinstance(each, Question | Commitment))
        self.happenings += [_happening(each, time, decision.reason, False) for each in told]
        if estimate.episode_ended:
            return
        states = self._states[estimate.person]
        if not states or states[-1][1:] != (decision.state, decision.reason):
            states.append((time, decision.state, decision.reason))
        key, probabilities = (estimate.person, estimate.episode), estimate.probabilities
        if estimate.targets:
            by_id = dict(zip((*estimate.targets.ids, NONE), probabilities, strict=True))
            probabilities = [by_id.get(name, np.nan) for name in self.names]
        times, rows = self._rows.get(key) or self._rows.setdefault(key, (array("d"), array("f")))
        times.append(time)
        rows.extend([*probabilities, estimate.coherence, estimate.familiarity])
