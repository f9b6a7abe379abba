"""Time `qmind replay` of a 20 Hz bag, past start-up: `python -m benchmarks.replay_speed`.

The bag is of the demo's simulated person, without its pauses: they would be real time for free.
"""

import io
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from qmind_ros.cli.main import main as qmind
from qmind_ros.demo.person import RATE, TRIAL_SECONDS, Person
from qmind_ros.demo.recording import record, record_training_bags
from qmind_ros.demo.task import TASK
from qmind_ros.model.storage import save_model
from qmind_ros.model.task import parse_task
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

ROUNDS, REPEATS = 50, 5
OUTPUTS = {"--csv": "csv", "--out": "mcap"}


def prepare(folder: Path) -> float:
    """Write a model, a bag of one trial and a long bag. Returns the seconds between the two."""
    bags = record_training_bags(folder)
    training = train(bags, parse_task(TASK, "demo"), TrainOptions(variant="full"))
    save_model(training.model, folder / "model.npz")
    person = Person(seed=0)
    plans = person.plans(ROUNDS)
    record(folder / "short", person, plans[:1])
    record(folder / "long", person, plans)
    return (len(plans) - 1) * TRIAL_SECONDS


def cpu_seconds(bag: Path, option: str) -> float:
    """The least of several runs of the whole command, in this process."""
    times = []
    for repeat in range(REPEATS):
        output = bag.with_name(f"{bag.name}{repeat}.{OUTPUTS[option]}")
        words = ["replay", bag, "--model", bag.with_name("model.npz"), option, output]
        start = time.process_time()
        with redirect_stdout(io.StringIO()):
            if failure := qmind([*map(str, words)]):
                raise SystemExit(failure)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("| `qmind replay`, two inputs at 20 Hz | CPU a frame | Times real time |\n|---|---|---|")
    with TemporaryDirectory() as name, threadpool_limits(1):
        played = prepare(folder := Path(name))
        for option in OUTPUTS:
            spent = cpu_seconds(folder / "long", option) - cpu_seconds(folder / "short", option)
            print(f"| `{option}` | {spent / played / RATE * 1e6:.1f} µs | {played / spent:,.0f}× |")


if __name__ == "__main__":
    main()
