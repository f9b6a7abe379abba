"""The trainer's decision cost on the seven sets of people, through bags and the command line.

    python -m benchmarks.accuracy.people FOLDER [--variant NAME] [--seeds N] [--sets NAME...]

Bags, models, reports and scores stay in FOLDER, and what is there already is not run again.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.people_sets import LATER_NAMES, NAMES, load_set, score_replays, write_bags
from benchmarks.timing import print_table
from qmind_ros.model.storage import load_model


def qmind(*words: object) -> float:
    """Run the command, and return the processor time that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "qmind_ros", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(name: str, seed: int, variant: str | None, folder: Path) -> dict[str, Any]:
    bags, stem = folder / name, f"{name}.{variant or 'default'}.{seed}"
    result, model = folder / f"{stem}.json", folder / f"{stem}.npz"
    if not result.exists():
        people, task = load_set(name), bags / "task.yaml"
        if not task.exists():
            write_bags(people, bags)
        options = ["--seed", seed, *(["--variant", variant] if variant else [])]
        seconds = qmind("train", bags / "train", "--task", task, "--out", model, *options)
        with TemporaryDirectory() as replays:
            for bag in filter(Path.is_dir, (bags / "test").iterdir()):
                qmind("replay", bag, "--model", model, "--csv", Path(replays) / f"{bag.name}.csv")
            scores = score_replays(people, Path(replays).iterdir())
        result.write_text(json.dumps(scores | load_model(model).training | {"seconds": seconds}))
    return json.loads(result.read_text())


def row(name: str, runs: list[dict[str, Any]]) -> list[str]:
    costs = [run["cost"] for run in runs]
    held_out = [
        next(each["cost"] for each in run["candidates"] if each["name"] == run["chosen"])
        for run in runs
    ]
    means = {key: np.mean([run[key] for run in runs]) for key in ("accuracy", "nll", "seconds")}
    chosen = Counter(run["chosen"] for run in runs)
    return [
        name,
        f"{np.mean(costs):.3f} ({min(costs):.3f} to {max(costs):.3f})",
        f"{np.mean(held_out):.3f}",
        f"{means['accuracy']:.3f}",
        f"{means['nll']:.3f}",
        ", ".join(f"{variant} ×{count}" for variant, count in chosen.items()),
        f"{means['seconds']:.0f} s",
    ]


def losses_row(name: str, runs: list[dict[str, Any]]) -> list[str]:
    """Each variant's held-out log loss, with a * if it was dropped for any seed."""
    cells = [name]
    for own in zip(*(run["candidates"] for run in runs), strict=True):
        mark = "*" if any(each["dropped"] for each in own) else ""
        cells.append(f"{np.mean([each['loss'] for each in own]):.3f}{mark}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--variant")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sets", nargs="+", default=NAMES, choices=NAMES + LATER_NAMES)
    given = parser.parse_args()
    runs = [
        [measure(name, seed, given.variant, given.folder) for name in given.sets]
        for seed in range(given.seeds)
    ]
    header = ["Set", "Test cost", "Held-out cost", "Accuracy", "Log loss", "Chosen", "CPU time"]
    by_set = [*map(list, zip(*runs, strict=True))]
    print_table(header, map(row, given.sets, by_set))
    variants = [each["name"] for each in runs[0][0]["candidates"]]
    print_table(["Set", *variants], map(losses_row, given.sets, by_set))
    print(f"\nMean test cost: {np.mean([run['cost'] for each in runs for run in each]):.4f}")


if __name__ == "__main__":
    main()
