"""The task that `qmind init` writes for real ROS4HRI recordings, with each person held out in turn.

python -m benchmarks.accuracy.engagement
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.people import qmind
from benchmarks.timing import print_table

PEOPLE = ("AA", "FV", "GA")


def labelled(*people: str) -> list[str]:
    folder = Path(os.environ["QMIND_DATA"], "bags", "hri_engagement")
    bags = sorted(bag for name in people for bag in folder.glob(f"1p_{name}_*"))
    return [f"{bag}={'engaged' if '_eng_' in bag.name else 'disengaged'}" for bag in bags]


def rows(folder: Path) -> Iterator[list[str]]:
    task, model, scores = folder / "task.yaml", folder / "model.npz", []
    qmind("init", *labelled(*PEOPLE), "--out", task)
    for person in PEOPLE:
        qmind("train", *labelled(*(set(PEOPLE) - {person})), "--task", task, "--out", model)
        words = "evaluate", *labelled(person), "--model", model, "--json", "--no-report"
        found = json.loads(subprocess.check_output([sys.executable, "-m", "qmind_ros", *words]))
        scores.append([found[key] for key in ("cost", "blind_cost", "accuracy")])
    for name, (cost, blind, accuracy) in zip(
        (*PEOPLE, "Mean"), [*scores, np.mean(scores, axis=0)], strict=True
    ):
        yield [name, f"{cost:.3f}", f"{blind:.3f}", f"{accuracy:.1%}"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print_table(["Held out", "Cost", "With no sensors", "Accuracy"], rows(Path(scratch)))
