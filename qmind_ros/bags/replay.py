"""Run a model over a bag: the beliefs and decisions that the nodes would have published."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from qmind_ros.bags.events import Playback
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.decider import Decider
from qmind_ros.decision.events import OPEN, Commitment, Event, Question
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker

# Each stage takes a run of frames in turn, which keeps its code in the CPU's cache.
RUN_FRAMES = 128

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

    def add(self, estimate: Estimate, events: list[Event]) -> None:
        if estimate.episode_ended:
            self.episodes += 1
            self.people.add(estimate.person)
        else:
            self.frames += 1
        for event in events[:-1]:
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
    believe = Tracker(model).update_all
    decide = Decider(model.task.decision, model.policy, model.layout.input_names).on_estimate
    frames = iter(playback)
    while run := list(islice(frames, RUN_FRAMES)):
        results = [(estimate, decide(estimate, estimate.stamp_ns)) for estimate in believe(run)]
        for sink in (*sinks, tally.add):
            for estimate, events in results:
                sink(estimate, events)
        if progress:
            played_ns = run[-1].stamp_ns - playback.clock_offset_ns - bag.start_ns
            progress(played_ns / max(bag.end_ns - bag.start_ns, 1))
    tally.warnings = playback.warnings
    return tally
