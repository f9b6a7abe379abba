"""The simulated person's trials as MCAP bags with label files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from qmind_ros.demo.person import RATE, TRIAL_SECONDS, Motion, Person, Plan
from qmind_ros.files import atomic_write

HAND_TOPIC, GAZE_TOPIC = "/hand/pose", "/head/gaze"
PAUSE_SECONDS = 0.9  # between trials; longer than the task's episode_gap
FIRST_STAMP_NS = 1_700_000_000 * 10**9
TRAINING_PEOPLE, TRAINING_ROUNDS = 4, 9
# Each meaning once, and two trials in which the movement has to be asked about.
VISITOR_PLANS = (
    Plan("gripper", "rises"),
    Plan("tray", "rises"),
    Plan("gripper", "rises", glances=False),
    Plan("tray", "sinks"),
    Plan("gripper", "sinks"),
    Plan("tray", "sinks", glances=False),
)
HABIT_PLANS = (Plan("tray", "waves"),) * 4

_STORE = get_typestore(Stores.ROS2_JAZZY)


class Planned(Protocol):
    @property
    def intent(self) -> str: ...

    @property
    def right_deed(self) -> str:
        """The action or the target to commit to; empty if the robot should do nothing."""


@dataclass(frozen=True)
class Trial:
    """A plan, and when in its bag it is carried out."""

    plan: Planned
    start_ns: int
    seconds: float = TRIAL_SECONDS

    @property
    def end_ns(self) -> int:
        return self.start_ns + round(self.seconds * 1e9)


def record_training_bags(folder: Path, prefix: str = "") -> list[Path]:
    """One bag for each person."""
    paths = [folder / f"person_{number}" for number in range(1, TRAINING_PEOPLE + 1)]
    for seed, path in enumerate(paths, start=1):
        person = Person(seed)
        record(path, person, person.plans(TRAINING_ROUNDS), prefix)
    return paths


def record_visitor(path: Path) -> list[Trial]:
    """Someone who is in none of the training bags."""
    return record(path, Person(seed=0), VISITOR_PLANS)


def record_regular(path: Path) -> list[Trial]:
    """Someone with a habit of their own, who comes after the visitor."""
    return record(path, Person(seed=9), HABIT_PLANS, start_ns=FIRST_STAMP_NS + 60 * 10**9)


def record(
    path: Path,
    person: Person,
    plans: Sequence[Plan],
    prefix: str = "",
    start_ns: int = FIRST_STAMP_NS,
) -> list[Trial]:
    """Write the bag `path` and the labels beside it. `prefix` goes before each topic."""
    spacing_ns = round((TRIAL_SECONDS + PAUSE_SECONDS) * 1e9)
    trials = [Trial(plan, start_ns + i * spacing_ns) for i, plan in enumerate(plans)]
    pairs = zip(plans, trials, strict=True)
    messages = (m for plan, trial in pairs for m in _messages(person.perform(plan), trial.start_ns))
    write_bag(path, messages, prefix)
    _write_labels(path.with_name(f"{path.name}.labels.csv"), trials)
    return trials


def write_bag(path: Path, messages: Iterable[tuple[str, int, Any]], prefix: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {}
        for topic, stamp_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(prefix + topic, kind, typestore=_STORE)
            writer.write(connections[topic], stamp_ns, _STORE.serialize_cdr(message, kind))


def geometry(name: str, *fields: Any) -> Any:
    return _STORE.types[f"geometry_msgs/msg/{name}"](*fields)


def header(stamp_ns: int) -> Any:
    stamp = _STORE.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return _STORE.types["std_msgs/msg/Header"](stamp, "base_link")


def upright_pose(position: Iterable[float]) -> Any:
    return geometry(
        "Pose", geometry("Point", *position), geometry("Quaternion", 0.0, 0.0, 0.0, 1.0)
    )


def _messages(motion: Motion, start_ns: int) -> Iterator[tuple[str, int, Any]]:
    for index, (hand, gaze) in enumerate(zip(motion.hand, motion.gaze, strict=True)):
        stamp_ns = start_ns + index * 10**9 // RATE
        stamped = header(stamp_ns)
        yield HAND_TOPIC, stamp_ns, geometry("PoseStamped", stamped, upright_pose(hand))
        yield GAZE_TOPIC, stamp_ns, geometry("Vector3Stamped", stamped, geometry("Vector3", *gaze))


def _write_labels(path: Path, trials: Sequence[Trial]) -> None:
    rows = ["start,end,intent"]
    for trial in trials:
        start = (trial.start_ns - trials[0].start_ns) / 1e9
        rows.append(f"{start:.1f},{start + TRIAL_SECONDS:.1f},{trial.plan.intent}")
    with atomic_write(path) as scratch:
        scratch.write_text("\n".join(rows) + "\n")
