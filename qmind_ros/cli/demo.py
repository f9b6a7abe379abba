"""`qmind demo`: the real nodes, on a simulated person."""

import argparse
import itertools
import shlex
from pathlib import Path

from rich.console import Console

from qmind_ros.cli.main import main
from qmind_ros.demo import reaching
from qmind_ros.demo.processes import keep_to_loopback, running_nodes
from qmind_ros.demo.recording import Trial, record_regular, record_training_bags, record_visitor
from qmind_ros.demo.results import summary
from qmind_ros.demo.task import TASK
from qmind_ros.errors import QmindError
from qmind_ros.files import atomic_write

FOLDER = "qmind_demo"
MOST_DOMAIN = 232


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind",
        nargs="?",
        choices=("intents", "targets"),
        default="intents",
        help="intents that are learned from bags (the default), or targets, which need no training",
    )
    parser.add_argument("--out", type=Path, help=f"a new folder for its files (default: {FOLDER})")
    parser.add_argument("--speed", type=float, default=2.0, help="times real time (default: 2)")
    parser.add_argument("--domain", type=int, help="its ROS_DOMAIN_ID (default: an unused one)")


def run(arguments: argparse.Namespace) -> int:
    from qmind_ros.demo.show import show

    _check(arguments)
    domain = keep_to_loopback(arguments.domain)
    folder = arguments.out or _unused_folder()
    task, model, visitor = folder / "task.yaml", folder / "model.npz", folder / "bags" / "visitor"
    console = Console(markup=False, highlight=False, emoji=False)

    has_targets = arguments.kind == "targets"
    with atomic_write(task) as scratch:
        scratch.write_text(reaching.TASK if has_targets else TASK)
    options, trials = (_stage_targets if has_targets else _stage_intents)(visitor, console)
    command = ["train", *options, "--task", str(task), "--out", str(model)]
    print(f"$ qmind {shlex.join(command)}", flush=True)
    if failure := main(command):
        return failure

    console.print(f"\n{2 if has_targets else 3}. Read someone new, live", style="bold")
    print(f"The real nodes run as processes on loopback, with ROS_DOMAIN_ID={domain}.", flush=True)
    with running_nodes(model, folder / "logs") as nodes:
        results = show(visitor, trials, nodes, console, arguments.speed)
        console.print(f"\n{summary(results)}", style="bold")
        if not has_targets:
            console.print("\n4. Learn someone's habit, on the job", style="bold")
            print("No one in the training bags did this. The robot reports each trial's outcome.")
            trials = record_regular(regular := visitor.with_name("regular"))
            results = show(regular, trials, nodes, console, arguments.speed, tells=True)
            console.print(f"\n{summary(results)}", style="bold")
    print(
        "The person is simulated, so this shows how the loop works, not how well it reads people."
    )
    print(f"The bags, task file and model are in {folder}, for you to copy from.")
    return 0


def _stage_intents(visitor: Path, console: Console) -> tuple[list[str], list[Trial]]:
    """Write the bags. Gives what to train on, and the visitor's trials."""
    console.print("1. Record and label", style="bold")
    bags, trials = record_training_bags(visitor.parent), record_visitor(visitor)
    print(f"{len(bags)} simulated people hand a part over, take one from a tray, or withdraw.")
    print("What a hand movement means depends on where they glanced before it.")
    console.print("\n2. Train", style="bold")
    print("To save time, this trains one variant. Without --variant, the best of them is chosen.")
    return [*map(str, bags), "--variant", "full"], trials


def _stage_targets(visitor: Path, console: Console) -> tuple[list[str], list[Trial]]:
    console.print("1. Make a model, from no recordings", style="bold")
    return [], reaching.record_reaches(visitor)


def _check(arguments: argparse.Namespace) -> None:
    if not 0.1 <= arguments.speed <= 10:
        raise QmindError("--speed is out of range. Use a number from 0.1 to 10.")
    if not 0 <= (arguments.domain or 0) <= MOST_DOMAIN:
        raise QmindError(f"--domain is out of range. Use a number from 0 to {MOST_DOMAIN}.")
    if arguments.out and not _is_free(arguments.out):
        raise QmindError(f"{arguments.out} is in use. Give --out a new or empty folder.")


def _unused_folder() -> Path:
    """The files of an earlier run are kept, for the user may have changed them."""
    names = itertools.chain([FOLDER], (f"{FOLDER}_{run}" for run in itertools.count(2)))
    return next(filter(_is_free, map(Path, names)))


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
