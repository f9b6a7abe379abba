"""What the robot did in some bags, and its trend. This needs no labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qmind_ros.bags.conduct import recorded
from qmind_ros.bags.playback import keep_to_our_robot
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagLike
from qmind_ros.decision.events import (
    ENDED,
    OPEN,
    UNFAMILIAR,
    Commitment,
    Decision,
    Outcome,
    Question,
)
from qmind_ros.model.model import Model
from qmind_ros.replay.run import replay

PARTS, LEAST_EPISODES = 5, 5  # of the trend, and in each of its parts
COUNTS = ("episodes", "commitments", "asks", "outcomes", "corrections", "retractions")


@dataclass(frozen=True)
class FieldRecord:
    is_replayed: bool  # some bag had none of the robot's own topics, so the model ran on it
    episodes: list[Counter[str]]  # in the order in which they began, bag by bag
    rate: float

    @property
    def total(self) -> dict[str, float]:
        return self._sum(self.episodes)

    @property
    def trend(self) -> list[dict[str, float]]:
        parts = min(max(len(self.episodes) // LEAST_EPISODES, 1), PARTS)
        spans = np.array_split(np.arange(len(self.episodes)), parts)
        return [self._sum([self.episodes[index] for index in span]) for span in spans]

    def _sum(self, episodes: list[Counter[str]]) -> dict[str, float]:
        total = sum(episodes, Counter[str](episodes=len(episodes)))
        seconds = {"unfamiliar_seconds": round(total["unfamiliar"] / self.rate, 3)}
        return {name: total[name] for name in COUNTS} | seconds


def read_field_record(sources: Sequence[BagLike], model: Model) -> FieldRecord:
    episodes, is_replayed = [], False
    for source in sources:
        with Bag(source) as bag:
            keep_to_our_robot(bag, model.task.sensing)
            events = [event for event, _ in recorded(bag, Commitment, Question, Outcome)]
            did_run = any(not isinstance(event, Outcome) for event in events)
            tally = _Tally(model)
            if did_run or next(recorded(bag, Decision), None):
                for event, _ in recorded(bag, Decision, Commitment, Question, Outcome):
                    tally.add(event)
            else:
                is_replayed = True
                replay(
                    bag, model, [lambda _, events, t=tally: t.add(*events)], on_outcome=tally.add
                )
        episodes += tally.episodes
    return FieldRecord(is_replayed, episodes, model.layout.rate)


def summarise_field(record: FieldRecord) -> str:
    trend, whose = (
        record.trend,
        "the model would have done" if record.is_replayed else "the robot did",
    )
    columns = [record.total, *trend] if len(trend) > 1 else [record.total]
    rows: Iterator[Sequence[Any]] = (
        [name.replace("_", " ").capitalize(), *(f"{each[name]:,g}" for each in columns)]
        for name in record.total
    )
    header = ["", "In all", *(f"Part {number}" for number in range(1, len(columns)))]
    lines = (
        f"  {name:<20}{''.join(f'{cell:>9}' for cell in cells)}" for name, *cells in (header, *rows)
    )
    return "\n".join([f"What {whose}:", *lines])


class _Tally:
    def __init__(self, model: Model) -> None:
        self.episodes: list[Counter[str]] = []
        self._spec = model.task.decision
        self._running: dict[str, tuple[int, Counter[str]]] = {}  # by person
        self._committed: dict[tuple[str, int], tuple[Commitment, Counter[str]]] = {}

    def add(self, *events: Any) -> None:
        for event in events:
            if isinstance(event, Outcome):
                self._add_outcome(event)
            elif isinstance(event, Commitment):
                counts = self._counts_of(event)
                counts["retractions" if event.retracted else "commitments"] += 1
                for episode in (0, event.episode):
                    self._committed[event.person, episode] = event, counts
            elif isinstance(event, Question) and event.state == OPEN:
                self._counts_of(event)["asks"] += 1
            elif isinstance(event, Decision) and event.state != ENDED:
                self._counts_of(event)["unfamiliar"] += event.state == UNFAMILIAR

    def _add_outcome(self, outcome: Outcome) -> None:
        if known := self._committed.get((outcome.person, outcome.episode)):
            commitment, counts = known
            counts["outcomes"] += 1
            counts["corrections"] += (
                outcome.wrong or self._spec.regret(commitment, outcome.intent) > 0
            )

    def _counts_of(self, event: Decision | Commitment | Question) -> Counter[str]:
        episode, counts = self._running.get(event.person, (-1, Counter()))
        if episode != event.episode:
            self.episodes.append(counts := Counter())
            self._running[event.person] = event.episode, counts
        return counts
