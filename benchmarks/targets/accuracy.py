"""The decision cost on four sets with targets, through bags and the command line, beside rivals.

    python -m benchmarks.targets.accuracy FOLDER [--limits]

Bags and models stay in FOLDER. `--limits` also trains the filter's two classical limits.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.people import qmind
from benchmarks.targets.rivals import RIVALS, rival_cost
from benchmarks.targets.sets import (
    NAMES,
    Reach,
    TargetSet,
    load_set,
    score_replays,
    unbroken,
    write_bags,
)
from benchmarks.timing import print_table

FEW, DRAWS = 30, 3


def bags_of(reaches: Sequence[Reach], data: TargetSet, folder: Path) -> list[Path]:
    if not folder.exists():
        write_bags(reaches, data.rate, folder)
    return sorted(filter(Path.is_dir, folder.iterdir()))


def train(
    reaches: Sequence[Reach], data: TargetSet, folder: Path, name: str, *options: str
) -> Path:
    task, model = folder / "task.yaml", folder / f"{name}{''.join(options[1:])}.npz"
    bags = bags_of(reaches, data, folder / name) if reaches else []
    folder.mkdir(parents=True, exist_ok=True)
    task.write_text(data.task)
    start = time.perf_counter()
    qmind("train", *bags, "--task", task, "--out", model, *options)
    model.with_suffix(".seconds").write_text(f"{time.perf_counter() - start:.0f} s")
    return model


def cost(model: Path, reaches: Sequence[Reach], data: TargetSet, name: str = "test") -> float:
    with TemporaryDirectory() as replays:
        for bag in bags_of(reaches, data, model.parent / name):
            qmind("replay", bag, "--model", model, "--csv", Path(replays, f"{bag.name}.csv"))
        return score_replays(reaches, Path(replays).iterdir())


def cost_from_few(data: TargetSet, folder: Path) -> float:
    costs = []
    for draw in range(DRAWS):
        chosen = np.sort(np.random.default_rng(draw).permutation(len(data.train))[:FEW])
        model = train([data.train[index] for index in chosen], data, folder, f"few_{draw}")
        costs.append(cost(model, data.test, data))
    return float(np.mean(costs))


def rows(sets: dict[Path, TargetSet], limits: bool) -> Iterator[list[str]]:
    def trained(*options: str):
        return lambda data, at: cost(
            train(data.train, data, at, "train", *options), data.test, data
        )

    ways = {
        "No data": lambda data, at: cost(train([], data, at, "built_in"), data.test, data),
        f"Trained on {FEW} episodes": cost_from_few,
        "Trained": trained(),
        **{f"Trained, `{v}`": trained("--variant", v) for v in ("incoherent", "bayes") if limits},
        **{name: lambda data, _, n=name: rival_cost(n, data.train, data.test) for name in RIVALS},
    }
    for name, way in ways.items():
        costs = [way(data, folder) for folder, data in sets.items()]
        yield [name, *(f"{each:.3f}" for each in costs), f"{np.mean(costs):.4f}"]
    yield ["Time to train", *((folder / "train.seconds").read_text() for folder in sets), ""]


def stream_rows(folder: Path, data: TargetSet) -> Iterator[list[str]]:
    streams = unbroken(data.test, data.rate)
    models = {
        "No data": folder / "built_in.npz",
        "Trained on episodes": folder / "train.npz",
        "Trained on streams": train(unbroken(data.train, data.rate), data, folder, "train_streams"),
    }
    for name, model in models.items():
        yield [name, f"{cost(model, streams, data, 'test_streams'):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limits", action="store_true")
    given = parser.parse_args()
    sets = {given.folder / name: load_set(name) for name in NAMES}
    print_table(["Model", *NAMES, "Mean"], rows(sets, given.limits))
    print_table([f"{NAMES[0]} as unbroken streams", "Cost"], stream_rows(*next(iter(sets.items()))))


if __name__ == "__main__":
    main()
