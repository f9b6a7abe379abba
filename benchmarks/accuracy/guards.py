"""What the guards stop on broken sensors, and what they cost on sound ones, through bags.

    python -m benchmarks.accuracy.guards FOLDER

It shares FOLDER, and the models of seed 0 in it, with `benchmarks.accuracy.people`.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.people import measure
from benchmarks.people_sets import LATER_NAMES, NAMES, PeopleSet, load_set, score_replays, write_bag
from benchmarks.timing import print_table
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.parameters import Guard
from qmind_ros.decision.events import Commitment, Question
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model
from qmind_ros.replay.run import replay
from qmind_ros.replay.table import csv_sink

# Each takes an episode's frames, and noise with the spread that each value has in training.
FAULTS = {
    "× 1,000": lambda x, _: 1000 * x,
    "First sample repeated": lambda x, _: np.tile(x[0], (len(x), 1)),
    "Zeros": lambda x, _: 0 * x,
    "Noise × 30": lambda x, noise: x + 30 * noise,
    "Another `frame_id`": lambda x, _: x,
}


def moved(model: Model, bag: Path, *sinks: object) -> dict[type, set[int]]:
    """The episodes that get a commitment, and those that get a question, which no one answers."""
    episodes: dict[type, set[int]] = {Commitment: set(), Question: set()}

    def note(_: object, events: list) -> None:
        for event in events:
            if type(event) in episodes:
                episodes[type(event)].add(event.episode)

    with Bag(bag) as opened:
        replay(opened, model, [note, *sinks])
    return episodes


def unguarded(model: Model) -> Model:
    guard, anything = model.ensemble.guard, np.full(len(model.layout.feature_names), np.inf)
    holds, zeros = guard.input_hold + np.inf, guard.input_zeros | True
    open_guard = Guard(np.array([-anything, anything]), anything, anything, holds, zeros)
    return replace(model, ensemble=replace(model.ensemble, guard=open_guard))


def broken(people: PeopleSet, model: Model, scratch: Path) -> Iterator[int]:
    random, spread = np.random.default_rng(0), np.vstack([e.frames for e in people.train]).std(0)
    for number, (name, change) in enumerate(FAULTS.items()):
        episodes = [
            replace(each, frames=change(each.frames, random.normal(0, spread, each.frames.shape)))
            for each in people.test
        ]
        write_bag(scratch / str(number), episodes, people.features, "camera" * ("frame" in name))
        yield len(set().union(*moved(model, scratch / str(number)).values()))


def sound(people: PeopleSet, model: Model, scratch: Path) -> list[str]:
    write_bag(scratch / "sound", people.test, people.features)
    episodes, costs = [], []
    for each in (unguarded(model), model):
        with csv_sink(scratch / "replay.csv", each) as table:
            episodes.append(moved(each, scratch / "sound", table))
        costs.append(score_replays(people, [scratch / "replay.csv"])["cost"])
    without, guarded = episodes
    lost = [f"{len(without[kind] - guarded[kind])} of {len(without[kind])}" for kind in without]
    return [*lost, f"{costs[1]:.4f}", f"{costs[1] - costs[0]:+.4f}"]


def rows(folder: Path) -> Iterator[list[object]]:
    for name in (*NAMES, *LATER_NAMES):
        measure(name, 0, None, folder)
        people, model = load_set(name), load_model(folder / f"{name}.default.0.npz")
        with TemporaryDirectory() as scratch:
            faults = (
                [""] * len(FAULTS) if people.stream else [*broken(people, model, Path(scratch))]
            )
            yield [name, len(people.test), *faults, *sound(people, model, Path(scratch))]


if __name__ == "__main__":
    lost = ["Sound: commitments lost", "questions lost"]
    header = ["Set", "Episodes", *FAULTS, *lost, "Cost", "Change in cost"]
    print_table(header, rows(Path(sys.argv[1])))
