"""Run a model over a bag: the beliefs and decisions that the nodes would have published."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from qmind_ros.bags.playback import OUTCOME_TYPE, Playback, topics_of_type
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import OPEN, Commitment, Event, Outcome, Question
from qmind_ros.messages.results import read_event
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker

_PROGRESS_FRAMES = 1000

# Takes a belief with the events that it brought, of which the last is its Decision.
# The events that an outcome brought come with no belief.
Sink = Callable[[Estimate | None, list[Event]], None]


@dataclass
class Tally:
    frames: int = 0
    episodes: int = 0
    people: set[str] = field(default_factory=set)
    commitments: Counter[str] = field(default_factory=Counter)  # by action
    retractions: int = 0
    questions: int = 0
    unfamiliar: int = 0  # frames
    faults: Counter[str] = field(default_factory=Counter)  # frames, by input and cause
    warnings: list[str] = field(default_factory=list)

    def add(self, estimate: Estimate, events: list[Event]) -> None:
        if estimate.episode_ended:
            self.episodes += 1
            self.people.add(estimate.person)
        else:
            self.frames += 1
            self.unfamiliar += estimate.unfamiliar
            for fault in estimate.input_faults:
                if not fault.startswith("targets: "):  # the playback has told of those
                    self.faults[fault] += 1
        for event in events[:-1]:
            if isinstance(event, Question):
                self.questions += event.state == OPEN
            elif isinstance(event, Commitment) and event.retracted:
                self.retractions += 1
            elif isinstance(event, Commitment):
                self.commitments[event.action] += 1


def replay(
    bag: Bag,
    model: Model,
    sinks: Sequence[Sink],
    progress: Callable[[float], None] | None = None,
    on_outcome: Callable[[Outcome], None] = lambda _: None,
) -> Tally:
    """Stream the results to `sinks`. No one is there to answer, so every question times out."""
    playback, tally = Playback(bag, model.task.sensing, model.layout), Tally()
    tracker, decider = Tracker(model), model.make_decider()

    def take_outcome(message: Any, time_ns: int) -> None:
        on_outcome(outcome := read_event(Outcome, message))
        events = decider.on_outcome(outcome, time_ns)
        for sink in sinks:
            sink(None, events)

    for frame in playback.play(take_outcome, topics_of_type(bag, OUTCOME_TYPE)):
        estimate = tracker.update(frame)
        events = decider.on_estimate(estimate, estimate.stamp_ns)
        tally.add(estimate, events)
        for sink in sinks:
            sink(estimate, events)
        if progress and tally.frames % _PROGRESS_FRAMES == 0:
            played_ns = frame.stamp_ns - playback.clock_offset_ns - bag.start_ns
            progress(played_ns / max(bag.end_ns - bag.start_ns, 1))
    tally.warnings = playback.warnings + [
        f"In {count:,} of {tally.frames:,} frames, not trusted: {fault}."
        for fault, count in tally.faults.most_common()
    ]
    return tally
