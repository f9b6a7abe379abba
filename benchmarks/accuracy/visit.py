"""A robot at work on a bag of test episodes, with a simulated person to answer and correct it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from benchmarks.people_sets import Episode, PeopleSet, write_bag
from qmind_ros.bags.playback import Playback
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.memory import Memory
from qmind_ros.decision.events import OPEN, Answer, Commitment, Outcome, Question
from qmind_ros.messages.definitions import own_typestore
from qmind_ros.messages.results import TOPICS, MessageMaker
from qmind_ros.model.learning import Learner
from qmind_ros.model.model import Model
from qmind_ros.model.tracker import Tracker

ANSWER_ACCURACY = 0.95
OUTCOME_DELAY_NS = 3 * 10**9


class Telling(NamedTuple):
    """What the robot is told."""

    answers: bool = False
    corrections: bool = False  # the intent, after an episode with a wrong commitment
    outcomes: bool = False  # the intent, after every episode
    false_share: float = 0.0  # of those


@dataclass
class Conduct:
    """What the robot did in one episode."""

    asked: bool = False
    unasked_commitment: bool = False
    actions: set[str] = field(default_factory=set)


def shuffled(episodes: Sequence[Episode], seed: int = 0) -> list[Episode]:
    """Each person's episodes in a random order, as sets are often recorded intent by intent."""
    random, start_ns, laid = np.random.default_rng(seed), int(episodes[0].stamps_ns[0]), []
    for index in sorted(random.permutation(len(episodes)), key=lambda i: episodes[i].subject):
        each = episodes[index]
        stamps_ns = each.stamps_ns - each.stamps_ns[0] + start_ns
        laid.append(Episode(each.subject, stamps_ns, each.frames, each.labels, each.weights))
        start_ns = int(stamps_ns[-1]) + 10**10
    return laid


def visit(
    model: Model, people: PeopleSet, episodes: list[Episode], telling: Telling, path: Path
) -> list[Conduct]:
    """Play the episodes, and write the bag `path` as a recorder beside the robot would have."""
    sensors, random = path.with_suffix(".sensors"), np.random.default_rng(0)
    write_bag(sensors, episodes, people.features)
    learner, decider = Learner(model, Memory()), model.make_decider()
    tracker, conduct, said = Tracker(model, learner), [Conduct() for _ in episodes], []

    def say(event: Commitment | Question | Outcome, now_ns: int) -> None:
        said.append((event, now_ns))
        learner.hear(event, now_ns)

    def at_times_wrong(right: str, options: Sequence[str], chance: float) -> str:
        others = [each for each in options if each != right]
        return others[random.integers(len(others))] if random.random() < chance else right

    with Bag(sensors) as bag:
        for frame in Playback(bag, model.task.sensing, model.layout):
            estimate, own = tracker.update(frame), conduct[frame.episode - 1]
            now_ns, meant = frame.stamp_ns, people.intents[episodes[frame.episode - 1].labels[-1]]
            for event in decider.on_estimate(estimate, now_ns):
                if isinstance(event, Commitment | Question):
                    say(event, now_ns + 1)
                if isinstance(event, Commitment) and not event.retracted:
                    own.actions.add(event.action)
                    own.unasked_commitment |= not own.asked
                elif isinstance(event, Question) and event.state == OPEN:
                    own.asked = True
                    if telling.answers:
                        option = at_times_wrong(meant, event.options, 1 - ANSWER_ACCURACY)
                        decider.on_answer(Answer(now_ns, event.id, "", option), now_ns)
            has_erred = bool(own.actions - {f"assume_{meant}"})
            if estimate.episode_ended and (telling.outcomes or (telling.corrections and has_erred)):
                intent = at_times_wrong(meant, people.intents, telling.false_share)
                say(outcome := Outcome(now_ns := now_ns + OUTCOME_DELAY_NS, intent=intent), now_ns)
                decider.on_outcome(outcome, now_ns)
        record(path, bag, said)
    return conduct


def record(path: Path, sensors: Bag, said: list[tuple]) -> None:
    store = own_typestore()
    maker = MessageMaker(store.types.__getitem__, np.array)
    rows = [
        (at, t, sensors.topics[t].type, data) for t, at, data in sensors.serialized(["/frames"])
    ]
    for event, at in said:
        topic, kind = TOPICS[type(event)]
        rows.append((at, f"/qmind/{topic}", kind, store.serialize_cdr(maker.event(event), kind)))
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = {row[1:3] for row in rows}
        connections = {t: writer.add_connection(t, kind, typestore=store) for t, kind in topics}
        for at, topic, _, data in sorted(rows, key=lambda row: row[0]):
            writer.write(connections[topic], at, data)
