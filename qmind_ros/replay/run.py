"""Run a model over a bag: the beliefs and decisions that the nodes would have published."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from qmind_ros.bags.playback import Playback
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.estimate import Estimate
from qmind_ros.belief.memory import Memory
from qmind_ros.decision.events import OPEN, Commitment, Event, Outcome, Question
from qmind_ros.messages.results import TOPICS, read_event
from qmind_ros.model.learning import Learner
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker

_NOTHING_LEARNED = Memory()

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
    lessons: int = 0  # in the memory, at the end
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
    memory: Memory | None = _NOTHING_LEARNED,
) -> Tally:
    """Stream the results to `sinks`. No one is there to answer, so every question times out.

    It learns from the recorded outcomes and answers, unless `memory` is None.
    """
    playback, tally = Playback(bag, model.task.sensing, model.layout, progress), Tally()
    kinds: dict[str, Any] = {TOPICS[kind][1]: kind for kind in (Commitment, Question, Outcome)}
    recorded = [name for name, topic in bag.topics.items() if topic.type in kinds and topic.count]
    # An outcome is about what the recorded robot did or, with no record of that, about the replay.
    did_run = any(kinds[bag.topics[name].type] is Commitment for name in recorded)
    learner = Learner(model, memory or Memory(), knows_episodes=not did_run)
    tracker, decider = Tracker(model, learner if memory else None), model.make_decider()

    def take_recorded(message: Any, time_ns: int) -> None:
        event = read_event(kinds[message.__msgtype__], message)
        if memory:
            learner.hear(event, time_ns)
        if isinstance(event, Outcome):
            on_outcome(event)
            events = decider.on_outcome(event, time_ns)
            for sink in sinks:
                sink(None, events)

    for frame in playback.play(take_recorded, recorded):
        estimate = tracker.update(frame)
        events = decider.on_estimate(estimate, estimate.stamp_ns)
        tally.add(estimate, events)
        for event in () if did_run else events[:-1]:
            if isinstance(event, Commitment):
                learner.hear(event, estimate.stamp_ns)
        for sink in sinks:
            sink(estimate, events)
    tally.warnings = playback.warnings + [
        f"In {count:,} of {tally.frames:,} frames, not trusted: {fault}."
        for fault, count in tally.faults.most_common()
    ]
    tally.warnings += [
        f"{count:,} outcomes or answers taught nothing, as {cause}."
        for cause, count in learner.ignored.items()
    ]
    tally.lessons = len(learner.memory.lessons)
    return tally
