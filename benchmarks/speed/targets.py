"""Six targets and sixty: a frame in Python, and `qmind train` and `qmind replay` on bags.

python -m benchmarks.speed.targets
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import qmind_ros
from benchmarks.targets.sets import PAUSE_SECONDS, Reach, TargetSet, write_bags
from benchmarks.timing import best_seconds, print_table, run_qmind
from qmind_ros.demo.person import smooth_step

COUNTS, REACHES, PEOPLE, FRAMES, RATE = (6, 60), 120, 4, 40, 20.0


def simulate(targets: int) -> TargetSet:
    """Straight reaches from the origin to one of some parts on a table."""
    random, reaches = np.random.default_rng(0), []
    share = smooth_step(np.linspace(0, 1, FRAMES))[:, None]
    for number in range(REACHES):
        places = random.uniform([0.3, -0.6, 0], [0.9, 0.6, 0], (targets, 3))
        seconds = number * PAUSE_SECONDS + np.arange(FRAMES) / RATE
        hand, ids = random.normal(share * places[0], 0.002), random.permutation(targets).tolist()
        reaches.append(Reach(number % PEOPLE, seconds, hand, None, None, ids, places, 0))
    return TargetSet(RATE, reaches, [])


def rows(folder: Path) -> Iterator[list[object]]:
    task, model = folder / "task.yaml", folder / "model.npz"
    for count in (2, *COUNTS):
        data = simulate(count)
        bags, reach = write_bags(data.train, RATE, folder / str(count)), data.train[0]
        task.write_text(data.task)
        runs = [
            run_qmind("train", *bags, "--task", task, "--out", model),
            run_qmind("replay", bags[0], "--model", model, "--csv", folder / "replay.csv"),
        ]
        predict = qmind_ros.load(model).predict
        seconds = best_seconds(lambda p=predict, r=reach: p(r.positions, r.places)) / FRAMES
        if count in COUNTS:  # the first round compiles
            cells = (f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in runs)
            yield [count, f"{1e6 * seconds:.0f} µs", *cells]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        header = ["Targets", "A frame, with its decision", "`train`", "`replay`"]
        print_table(header, rows(Path(scratch)))
