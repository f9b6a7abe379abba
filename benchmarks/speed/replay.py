"""Time `qmind replay` of 20 Hz bags, past start-up: `python -m benchmarks.speed.replay`.

Pauses between episodes do not count, as they would be real time for free.
"""

import io
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.people_sets import write_bags
from benchmarks.speed import training as training_speed
from benchmarks.timing import print_table
from qmind_ros.cli.main import main as qmind
from qmind_ros.demo.person import RATE, TRIAL_SECONDS, Person
from qmind_ros.demo.recording import record, record_training_bags
from qmind_ros.demo.task import TASK
from qmind_ros.model.storage import save_model
from qmind_ros.model.task import Task, parse_task, read_task
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

REPEATS = 7
OUTPUTS = {"--csv": "csv", "--out": "mcap"}


@dataclass(frozen=True)
class Case:
    task: Task
    training: list[Path]
    short: Path
    long: Path
    extra_frames: int  # in the long bag


def hand_overs(folder: Path) -> Case:
    person = Person(seed=0)
    plans = person.plans(rounds=50)
    record(folder / "short", person, plans[:1])
    record(folder / "long", person, plans)
    extra_frames = round((len(plans) - 1) * TRIAL_SECONDS * RATE)
    task, training = parse_task(TASK, "demo"), record_training_bags(folder)
    return Case(task, training, folder / "short", folder / "long", extra_frames)


def many_intents(folder: Path) -> Case:
    """Each simulated person has a bag, with a quarter of the episodes."""
    short, training, long = (
        write_bags(training_speed.simulate(episodes, intents=12), folder / str(episodes))["train"]
        for episodes in (4, 240, 1204)
    )
    task = read_task(folder / "240" / "task.yaml")
    return Case(task, training, short[0], long[0], 300 * training_speed.FRAMES)


CASES = {"3 intents, two inputs": hand_overs, "12 intents, one input": many_intents}


def cpu_seconds(bag: Path, model: Path, option: str) -> float:
    """The least of several runs of the whole command, in this process."""
    times = []
    for repeat in range(REPEATS):
        output = bag.with_name(f"{bag.name}_{repeat}.{OUTPUTS[option]}")
        start = time.process_time()
        with redirect_stdout(io.StringIO()):
            if failure := qmind([*map(str, ["replay", bag, "--model", model, option, output])]):
                raise SystemExit(failure)
        times.append(time.process_time() - start)
    return min(times)


def rows(folder: Path) -> Iterator[list[str]]:
    for name, prepare in CASES.items():
        case, model = prepare(folder), folder / "model.npz"
        save_model(train(case.training, case.task, TrainOptions(variant="full")).model, model)
        spent = [
            (cpu_seconds(case.long, model, option) - cpu_seconds(case.short, model, option))
            / case.extra_frames
            for option in OUTPUTS
        ]
        yield [name, *(f"{1e6 * each:.1f} µs, {1 / (each * RATE):,.0f}×" for each in spent)]


def main() -> None:
    with TemporaryDirectory() as folder, threadpool_limits(1):
        print_table(["CPU a frame, and times real time", "`--csv`", "`--out`"], rows(Path(folder)))


if __name__ == "__main__":
    main()
