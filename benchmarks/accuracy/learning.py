"""The decision cost with learning on the job, through bags and `qmind replay`.

    python -m benchmarks.accuracy.learning FOLDER [SEEDS]

It shares FOLDER, and the models in it, with `benchmarks.accuracy.people`.
"""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed

from benchmarks.accuracy.people import measure
from benchmarks.accuracy.visit import Telling, record, shuffled, visit
from benchmarks.people_sets import EPISODIC, STREAMS, PeopleSet, load_set, score_replays, write_bag
from benchmarks.timing import print_table
from qmind_ros.bags.reader import Bag
from qmind_ros.cli.main import main as qmind
from qmind_ros.decision.events import Outcome
from qmind_ros.model.storage import load_model

# What the robot is told, and whether the test people follow each other under no id.
WAYS = {
    "Every outcome": (Telling(outcomes=True), False),
    "Answers and corrections": (Telling(answers=True, corrections=True), False),
    "Answers alone": (Telling(answers=True), False),
    "Every outcome, a tenth false": (Telling(outcomes=True, false_share=0.1), False),
    "Every outcome, people under no id": (Telling(outcomes=True), True),
}


def replayed_cost(people: PeopleSet, bags: list[Path], model: Path) -> float:
    with redirect_stdout(StringIO()):
        for bag in bags:
            assert not qmind(["replay", str(bag), "--model", str(model), "--csv", f"{bag}.csv"])
    return score_replays(people, [Path(f"{bag}.csv") for bag in bags])["cost"]


def episodic_cost(name: str, model: Path, telling: Telling, is_one_bag: bool) -> float:
    people = load_set(name)
    people, groups = replace(people, test=shuffled(people.test)), dict[int, list]()
    for episode in people.test:
        groups.setdefault(0 if is_one_bag else episode.subject, []).append(episode)
    with TemporaryDirectory() as scratch:
        bags = [Path(scratch, f"person_{subject}") for subject in groups]
        for bag, episodes in zip(bags, groups.values(), strict=True):
            visit(load_model(model), people, episodes, telling, bag)
        return replayed_cost(people, bags, model)


def stream_cost(name: str, model: Path) -> float:
    """An outcome comes at the last frame of each unbroken run of one label."""
    people, bags = load_set(name), []
    with TemporaryDirectory() as scratch:
        for subject in {episode.subject for episode in people.test}:
            own = [episode for episode in people.test if episode.subject == subject]
            bags.append(bag := Path(scratch, f"person_{subject}"))
            write_bag(bag.with_suffix(".sensors"), own, people.features)
            outcomes = [
                Outcome(int(each.stamps_ns[last]) + 1, intent=people.intents[each.labels[last]])
                for each in own
                for last in np.flatnonzero(np.diff(each.labels, append=-1))
            ]
            said = [(outcome, outcome.stamp_ns) for outcome in outcomes]
            with Bag(bag.with_suffix(".sensors")) as sensors:
                record(bag, sensors, said)
        return replayed_cost(people, bags, model)


def rows(folder: Path, seeds: range, names: tuple[str, ...], ways: dict) -> Iterator[list[str]]:
    def row(title: str, costs: list[float]) -> list[str]:
        means = np.reshape(costs, (len(names), -1)).mean(axis=1)
        return [title, *(f"{mean:.3f}" for mean in means), f"{means.mean():.4f}"]

    runs = [(name, seed) for name in names for seed in seeds]
    yield row("Nothing", [measure(name, seed, None, folder)["cost"] for name, seed in runs])
    for title, way in ways.items():
        cost = delayed(episodic_cost if way else stream_cost)
        jobs = (cost(name, folder / f"{name}.default.{seed}.npz", *way) for name, seed in runs)
        yield row(title, Parallel(n_jobs=-1)(jobs))


if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]), range(int(sys.argv[2]) if sys.argv[2:] else 3)
    for names, ways in ((EPISODIC, WAYS), (STREAMS, {"Every outcome": ()})):
        print_table(["The robot is told", *names, "Mean"], rows(folder, seeds, names, ways))
