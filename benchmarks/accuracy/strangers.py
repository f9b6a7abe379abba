"""What the robot does with people, and with intents, that training never saw.

    python -m benchmarks.accuracy.strangers FOLDER

It shares the bags in FOLDER with `benchmarks.accuracy.people`. Figures are over three seeds.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.people import measure, qmind
from benchmarks.accuracy.visit import Conduct, Telling, shuffled, visit
from benchmarks.people_sets import EPISODIC, Episode, PeopleSet, load_set, write_bags
from benchmarks.timing import print_table
from qmind_ros.model.model import Model
from qmind_ros.model.storage import load_model

MAX_ERROR = 0.05
SEEDS = range(3)


def visits(model: Model, people: PeopleSet, telling: Telling) -> Iterator[tuple[Episode, Conduct]]:
    """Each test person meets a robot that has just been started."""
    episodes = shuffled(people.test)
    for subject in dict.fromkeys(episode.subject for episode in episodes):
        own = [episode for episode in episodes if episode.subject == subject]
        with TemporaryDirectory() as scratch:
            conduct = visit(model, people, own, telling, Path(scratch, "bag"))
        yield from zip(own, conduct, strict=True)


def cautious_model(folder: Path, name: str, seed: int) -> Model:
    task, path = folder / f"{name}.yaml", folder / f"{name}.risk.{seed}.npz"
    if not path.exists():
        measure(name, 0, None, folder)
        task.write_text(f"{(folder / name / 'task.yaml').read_text()}max_error: {MAX_ERROR}\n")
        qmind("train", folder / name / "train", "--task", task, "--out", path, "--seed", seed)
    return load_model(path)


def promise_figures(model: Model, people: PeopleSet, telling: Telling) -> list[float]:
    """The shares of episodes that are right and wrong, and asked in each third of a visit."""
    verdicts, asked = [], defaultdict(list)
    for episode, conduct in visits(model, people, telling):
        right = {f"assume_{people.intents[episode.labels[-1]]}"}
        verdicts.append((conduct.actions == right, bool(conduct.actions - right)))
        asked[episode.subject].append(conduct.asked)
    thirds = [[part.mean() for part in np.array_split(each, 3)] for each in asked.values()]
    return [*np.mean(verdicts, axis=0), *np.mean(thirds, axis=0)]


def promise_rows(folder: Path) -> Iterator[list[object]]:
    for name in EPISODIC:
        people, models = load_set(name), [cautious_model(folder, name, seed) for seed in SEEDS]
        how = {"calibration" if model.policy.controls_risk else "trust" for model in models}
        for title, telling in (("no", Telling(True)), ("yes", Telling(True, outcomes=True))):
            runs = np.array([promise_figures(model, people, telling) for model in models])
            right, wrong, *thirds = runs.mean(axis=0)
            shares = [f"{share:.1%}" for share in (right, wrong, runs[:, 1].max())]
            trend = ", ".join(f"{share:.0%}" for share in thirds)
            yield [name, len(people.test), ", ".join(sorted(how)), title, *shares, trend]


def without(people: PeopleSet, intent: int) -> PeopleSet:
    train = [
        replace(each, labels=each.labels - (each.labels > intent))
        for each in people.train
        if each.labels[0] != intent
    ]
    names = [name for index, name in enumerate(people.intents) if index != intent]
    return replace(people, intents=names, train=train, test=[])


def left_out_rows(folder: Path) -> Iterator[list[object]]:
    """Each set's first and last intent in turn. No one answers."""
    for name in EPISODIC:
        people, counts = load_set(name), np.zeros((2, 2), int)
        for intent, seed in product((0, len(people.intents) - 1), SEEDS):
            if len(people.intents) < 3:
                break
            bags = folder / f"{name}.without_{intent}"
            if not bags.exists():
                write_bags(without(people, intent), bags)
            if not (path := bags / f"model.{seed}.npz").exists():
                options = "--task", bags / "task.yaml", "--out", path, "--variant", "full"
                qmind("train", bags / "train", *options, "--seed", seed)
            for episode, conduct in visits(load_model(path), people, Telling()):
                counts[int(episode.labels[0] != intent)] += conduct.unasked_commitment, 1
        if counts.any():
            yield [name, *(f"{some} of {every}" for some, every in counts)]


if __name__ == "__main__":
    header = ["Set", "Episodes", "Kept by", "Outcomes", "Right", "Wrong", "Worst seed"]
    print_table([*header, "Asked, by thirds"], promise_rows(Path(sys.argv[1])))
    header = ["Committed with no question", "The intent left out", "The others"]
    print_table(header, left_out_rows(Path(sys.argv[1])))
