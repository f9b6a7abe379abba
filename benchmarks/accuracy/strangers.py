"""What the robot does with people, and with intents, that training never saw.

    python -m benchmarks.accuracy.strangers FOLDER

It shares the bags in FOLDER with `benchmarks.accuracy.people`.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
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


def visits(model: Model, people: PeopleSet, telling: Telling) -> Iterator[tuple[Episode, Conduct]]:
    """Each test person meets a robot that has just been started."""
    episodes = shuffled(people.test)
    for subject in dict.fromkeys(episode.subject for episode in episodes):
        own = [episode for episode in episodes if episode.subject == subject]
        with TemporaryDirectory() as scratch:
            conduct = visit(model, people, own, telling, Path(scratch, "bag"))
        yield from zip(own, conduct, strict=True)


def promise_rows(folder: Path) -> Iterator[list[object]]:
    for name in EPISODIC:
        measure(name, 0, None, folder)
        people, task, path = load_set(name), folder / f"{name}.yaml", folder / f"{name}.risk.npz"
        if not path.exists():
            task.write_text(f"{(folder / name / 'task.yaml').read_text()}max_error: {MAX_ERROR}\n")
            qmind("train", folder / name / "train", "--task", task, "--out", path)
        model = load_model(path)
        for title, telling in (("no", Telling(True)), ("yes", Telling(True, outcomes=True))):
            played = [*visits(model, people, telling)]
            right = [{f"assume_{people.intents[e.labels[-1]]}"} for e, _ in played]
            acted = [conduct.actions for _, conduct in played]
            shares = np.mean([(a == r, bool(a - r)) for a, r in zip(acted, right, strict=True)], 0)
            asked: dict[int, list[bool]] = {}
            for episode, conduct in played:
                asked.setdefault(episode.subject, []).append(conduct.asked)
            thirds = [[part.mean() for part in np.array_split(a, 3)] for a in asked.values()]
            how = "calibration" if model.policy.controls_risk else "trust"
            trend = ", ".join(f"{share:.0%}" for share in np.mean(thirds, axis=0))
            yield [name, len(played), how, title, *(f"{share:.1%}" for share in shares), trend]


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
        for intent in (0, len(people.intents) - 1) if len(people.intents) > 2 else ():
            bags = folder / f"{name}.without_{intent}"
            if not (path := bags / "model.npz").exists():
                write_bags(without(people, intent), bags)
                options = "--task", bags / "task.yaml", "--out", path, "--variant", "full"
                qmind("train", bags / "train", *options)
            for episode, conduct in visits(load_model(path), people, Telling()):
                counts[int(episode.labels[0] != intent)] += conduct.unasked_commitment, 1
        if counts.any():
            yield [name, *(f"{some} of {every}" for some, every in counts)]


if __name__ == "__main__":
    header = ["Set", "Episodes", "Kept by", "Outcomes", "Right", "Wrong", "Asked, by thirds"]
    print_table(header, promise_rows(Path(sys.argv[1])))
    header = ["Committed with no question", "The intent left out", "The others"]
    print_table(header, left_out_rows(Path(sys.argv[1])))
