"""How long `qmind train` takes by the clock: at several sizes, and again after adding a bag.

python -m benchmarks.speed.training             on simulated bags
python -m benchmarks.speed.training FOLDER...   on sets that `accuracy.people` wrote as bags

With --beside CHECKOUT, another version takes turns with this one. A first training of each size is
timed after its kernels have been compiled.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import qmind_ros
from benchmarks.people_sets import FIRST_STAMP_NS, Episode, PeopleSet, write_bags
from benchmarks.timing import Run, print_table, run_qmind

FRAMES, RATE, PEOPLE = 60, 20.0, 4


def simulate(episodes: int, intents: int = 6, features: int = 12) -> PeopleSet:
    """Noisy movements, with one path for each intent. The test has a quarter as many."""
    rng, t = np.random.default_rng(0), np.arange(FRAMES)
    paths = np.cumsum(0.2 * rng.normal(size=(intents, FRAMES, features)), axis=1)
    members = []
    for index in range(episodes * 5 // 4):
        intent = index // PEOPLE % intents
        stamps_ns = FIRST_STAMP_NS + index * 10**10 + (t * 1e9 / RATE).astype(np.int64)
        frames = paths[intent] + np.cumsum(0.1 * rng.normal(size=(FRAMES, features)), axis=0)
        members.append(Episode(index % PEOPLE, stamps_ns, frames, np.full(FRAMES, intent), t + 1.0))
    names = [f"n{index}" for index in range(max(intents, features))]
    return PeopleSet(
        names[:intents], names[:features], RATE, False, members[:episodes], members[episodes:]
    )


SIZES = {
    "24,000 frames": (400, 6, 12),
    "240,000 frames": (4000, 6, 12),
    "64 intents": (512, 64, 12),
    "2,048 values a frame": (96, 6, 2048),
}


def train(folder: Path, *words: object, checkout: Path | None = None) -> Run:
    options = "--task", folder / "task.yaml", "--out", folder / "timed.npz"
    return run_qmind("train", folder / "train", *options, *words, checkout=checkout)


def cost_on_test(folder: Path) -> float:
    return qmind_ros.load(folder / "timed.npz").evaluate(str(folder / "test")).cost


def train_again(folder: Path, first: Run) -> str:
    """After adding the last of three bags or more."""
    if len(bags := sorted(filter(Path.is_dir, (folder / "train").iterdir()))) < 3:
        return ""
    run_qmind("train", *bags[:-1], "--task", folder / "task.yaml", "--out", folder / "old.npz")
    seconds = train(folder, "--from", folder / "old.npz").seconds
    return f"{seconds:.1f} s ({seconds / first.seconds:.2f}), {cost_on_test(folder):.3f}"


def row(name: str, folder: Path, other: Path | None) -> list[str]:
    compile_kernels(folder, None)
    first = train(folder)
    cells = [name, f"{first.seconds:.1f} s", f"{first.megabytes:.0f} MB"]
    cells += [f"{cost_on_test(folder):.3f}", train_again(folder, first)]
    if other:
        compile_kernels(folder, other)
        theirs = train(folder, checkout=other).seconds
        cells.append(f"{theirs:.1f} s ({theirs / first.seconds:.2f}×)")
    return cells


def compile_kernels(folder: Path, checkout: Path | None) -> None:
    train(folder, "--variant", "raw-bayes", checkout=checkout)


def simulated_sets(scratch: Path, names: list[str]) -> Iterator[tuple[str, Path]]:
    for number, name in enumerate(names):
        write_bags(simulate(*SIZES[name]), scratch / str(number))
        yield name, scratch / str(number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=[*SIZES])
    given = parser.parse_args()
    header = ["Set", "Time", "Peak memory", "Test cost", "With `--from`: time, test cost"]
    header += ["The other"] * bool(given.beside)
    with TemporaryDirectory() as scratch:
        write_bags(simulate(24), small := Path(scratch, "small"))
        for checkout in {None, given.beside}:  # for the kernels that every size shares
            train(small, checkout=checkout)
        real = [(folder.name, folder.resolve()) for folder in given.folders]
        sets = real or simulated_sets(Path(scratch), given.sizes)
        print_table(header, (row(name, folder, given.beside) for name, folder in sets))


if __name__ == "__main__":
    main()
