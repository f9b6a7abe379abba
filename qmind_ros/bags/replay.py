"""Run a model over a bag: the beliefs and decisions that the nodes would have published."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from qmind_ros.bags.events import Playback
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import OPEN, Commitment, Event, Question
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker

PROGRESS_FRAMES = 1024

# Takes each belief with the events that it brought, of which the last is its Decision.
Sink = Callable[[Estimate, list[Event]], None]


@dataclass
class Tally:
    frames: int = 0
    episodes: int = 0
    people: set[str] = field(default_factory=set)
    commitments: Counter[str] = field(default_factory=Counter)  # by action
    retractions: int = 0
    questions: int = 0
    warnings: list[str] = field(default_factory=list)

    def count(self, event: Event) -> None:
        if isinstance(event, Question):
            self.questions += event.state == OPEN
        elif isinstance(event, Commitment) and event.retracted:
            self.retractions += 1
        elif isinstance(event, Commitment):
            self.commitments[event.action] += 1


def replay(
    bag: Bag, model: Model, sinks: Sequence[Sink], progress: Callable[[float], None] | None = None
) -> Tally:
    """Stream the results to `sinks`. No one is there to answer, so every question times out."""
    playback, tally = Playback(bag, model.task.sensing, model.layout), Tally()
    believe = Tracker(model).update
    decide = Decider(model.task.decision, model.policy, model.layout.input_names).on_estimate
    for frame in playback:
        estimate = believe(frame)
        events = decide(estimate, estimate.stamp_ns)
        for sink in sinks:
            sink(estimate, events)
        for event in events[:-1]:
            tally.count(event)
        if estimate.episode_ended:
            tally.episodes += 1
            tally.people.add(estimate.person)
            continue
        tally.frames += 1
        if progress and tally.frames % PROGRESS_FRAMES == 0:
            played_ns = estimate.stamp_ns - playback.clock_offset_ns - bag.start_ns
            progress(played_ns / max(bag.end_ns - bag.start_ns, 1))
    tally.warnings = playback.warnings
    return tally
