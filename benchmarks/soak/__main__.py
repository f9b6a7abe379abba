"""Play frames to the real nodes on loopback, with people coming and going, and faults.

python -m benchmarks.soak                   the whole run
python -m benchmarks.soak --frames 50000    a short one
python -m benchmarks.soak --targets         with targets

It prints a table, and exits with 1 if a check fails. Linux only.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from support.interfaces import provide

from benchmarks.soak.reacher import TARGETS_TASK, Reacher
from benchmarks.soak.run import MODELS, NODES, UPSETS, Soak
from benchmarks.soak.visitor import PERSONAL_TASK, Visitor, write_training_bag
from benchmarks.timing import print_table
from qmind_ros.demo.processes import NAMESPACE, keep_to_loopback, running_nodes
from qmind_ros.model.storage import save_model
from qmind_ros.model.task import parse_task
from qmind_ros.nodes.tools.terminal import tool_node
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

MOST_GROWTH = 0.05
CHECKS = {
    "crashes": "Crashes and tracebacks",
    "invalid": "Invalid beliefs and decisions",
    "on stale input": "Commitments on stale input",
    "on broken input": "Commitments on broken input",
    "held too long": "Commitments that the robot held after their end",
    "ended, and given at a restart": "Ended commitments that a restarted robot was given",
    "two for one person": "Times that two stood for one person",
    "repeated ids": "Repeated ids",
    "not on commitment": "Commitments on `active` that never came on `commitment`",
}


def write_models(folder: Path, has_targets: bool) -> None:
    """Two models that differ in their digests alone."""
    text = TARGETS_TASK if has_targets else PERSONAL_TASK
    if has_targets:
        model = train([], parse_task(text, "task")).model
    else:
        bags = [write_training_bag(folder / f"person_{seed}", seed) for seed in range(1, 5)]
        model = train(bags, parse_task(text, "task"), TrainOptions(variant="full")).model
    for name in MODELS:
        save_model(replace(model, task=parse_task(f"{text}# {name}\n", "task")), folder / name)


def report(soak: Soak, minutes: float) -> bool:
    """Print the table, and say whether every check passed."""
    counts = soak.counts
    faults = [*soak.kind.faults, *UPSETS, *(f"{name} killed" for name in NODES)]
    rows = [
        (n.capitalize(), f"{counts[n]:,}") for n in ("frames", "people", "questions", "outcomes")
    ]
    rows += [(f"Decisions in the state `{n}`", f"{counts[n]:,}") for n in ("stale", "unfamiliar")]
    rows += [("Commitments", f"{counts['commitments']:,}, of which {counts['right']:,} right")]
    rows += [("Marker arrays", f"{counts['pictures']:,}")]
    rows += [(f"Fault: {name}", f"{counts[name]:,}") for name in faults]
    rows += [(title, f"{counts[name]:,}") for name, title in CHECKS.items()]
    for is_kill, seconds in soak.judge.longest_held.items():
        cause = "a kill" if is_kill else "any other end"
        rows.append((f"Longest that the robot held one after {cause}", f"{seconds:.2f} s"))
    growths = {name: max(sizes) / sizes[0] - 1 for name, sizes in soak.memory.items()}
    for name, sizes in soak.memory.items():
        measured = f"{sizes[0] / 1e6:.1f} to {max(sizes) / 1e6:.1f} MB, {growths[name]:+.1%}"
        rows.append((f"Memory of {name} after warm-up", measured))
    print_table(["", "Measured"], [*rows, ("Minutes", f"{minutes:.1f}")])
    has_worked = counts["right"] > counts["commitments"] / 2
    return (
        has_worked
        and not any(counts[name] for name in CHECKS)
        and max(growths.values()) < MOST_GROWTH
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=300_000, help="at least 10,000")
    parser.add_argument("--targets", action="store_true", help="in place of fixed intents")
    given = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="qmind_soak_"))
    print(f"The models and the nodes' logs are in {folder}.", flush=True)
    write_models(folder, given.targets)
    os.environ.update(provide("tf2_msgs"))
    keep_to_loopback()
    started = time.monotonic()
    # A node that ends unasked raises, and so ends the run with no table.
    with running_nodes(folder / MODELS[0], folder) as nodes, tool_node("soak", NAMESPACE) as node:
        soak = Soak(node, nodes, Reacher if given.targets else Visitor)
        soak.run(max(given.frames, 10_000))
    for name, process in nodes.processes.items():
        soak.counts["crashes"] += process.returncode != 0
        soak.counts["crashes"] += nodes.log(name).read_text().count("Traceback")
    return 0 if report(soak, (time.monotonic() - started) / 60) else 1


if __name__ == "__main__":
    raise SystemExit(main())
