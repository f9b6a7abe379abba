"""`qmind train` on one core and on two, and on ten times the frames.

python -m benchmarks.speed.training            on simulated bags
python -m benchmarks.speed.training FOLDER...  on sets that `accuracy.people` wrote as bags
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.people_sets import FIRST_STAMP_NS, Episode, PeopleSet, write_bags
from benchmarks.timing import print_table

FEATURES, FRAMES, RATE, PEOPLE = 12, 60, 20.0, 4


def simulate(episodes: int, intents: int = 6) -> PeopleSet:
    """Noisy movements, with one path for each intent."""
    rng, t = np.random.default_rng(0), np.arange(FRAMES)
    paths = np.cumsum(0.05 * rng.normal(size=(intents, FRAMES, FEATURES)), axis=1)
    members = []
    for index, intent in enumerate(rng.integers(intents, size=episodes)):
        stamps_ns = FIRST_STAMP_NS + index * 10**10 + (t * 1e9 / RATE).astype(np.int64)
        frames = paths[intent] + np.cumsum(0.1 * rng.normal(size=(FRAMES, FEATURES)), axis=0)
        members.append(Episode(index % PEOPLE, stamps_ns, frames, np.full(FRAMES, intent), t + 1.0))
    names = [f"n{index}" for index in range(max(intents, FEATURES))]
    return PeopleSet(names[:intents], names[:FEATURES], RATE, False, members, [])


class Run(NamedTuple):
    seconds: float  # on the clock
    megabytes: float  # at the peak
    model: dict[str, np.ndarray]


def train(folder: Path, jobs: int) -> Run:
    model = folder / "timed.npz"
    words = ["train", folder / "train", "--task", folder / "task.yaml", "--out", model]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "qmind_ros", *map(str, words), "--jobs", str(jobs)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("qmind train failed.")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, dict(np.load(model)))


def speed_up(one: Run, two: Run) -> str:
    same = all(np.array_equal(array, two.model[name]) for name, array in one.model.items())
    return f"{one.seconds / two.seconds:.2f}×{'' if same else ', and ANOTHER model'}"


def on_given_sets(folders: list[Path]) -> Iterator[list[str]]:
    """Their kernels are cached already, by the run that wrote them."""
    for folder in folders:
        one, two = train(folder, jobs=1), train(folder, jobs=2)
        yield [folder.name, f"{one.seconds:.1f} s", f"{two.seconds:.1f} s", speed_up(one, two)]


def on_simulated_sets() -> None:
    with TemporaryDirectory() as scratch:
        usual, large = Path(scratch, "usual"), Path(scratch, "large")
        write_bags(simulate(400), usual)
        write_bags(simulate(4000), large)
        train(usual, jobs=2)  # compiles the kernels, if they are not cached
        runs = {
            "24,000 frames, one core": train(usual, jobs=1),
            "24,000 frames, two cores": train(usual, jobs=2),
            "240,000 frames, two cores": train(large, jobs=2),
        }
    print_table(
        ["`qmind train`", "Time", "Peak memory"],
        ([name, f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB"] for name, run in runs.items()),
    )
    one, two, ten = runs.values()
    print(f"\nTwo cores, to one: {speed_up(one, two)}.")
    print(f"Ten times the frames: {ten.seconds / two.seconds:.1f}× the time.")


if __name__ == "__main__":
    if given := list(map(Path, sys.argv[1:])):
        print_table(["Set", "One core", "Two cores", "Speed-up"], on_given_sets(given))
    else:
        on_simulated_sets()
