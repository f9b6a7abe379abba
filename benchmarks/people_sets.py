"""Public recordings of people, as bags to train on, and the score of a model on them.

    python -m benchmarks.people_sets bags SET OUT      OUT/task.yaml, OUT/{train,test}/NAME
    python -m benchmarks.people_sets score SET CSV...  score `qmind replay --csv` of OUT/test/*

The sets are the files $QMIND_DATA/people/SET.npz.
"""

import csv
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

NAMES = (
    "CardMakingIntent",
    "JAADCrossing",
    "NATOPS",
    "ERing",
    "BasicMotions",
    "HriErrorReaction",
    "MyoStream",
)
LATER_NAMES = ("HapticCommands", "RobotBodyGestures")  # the rivals have not been run on them
EPISODIC, STREAMS = (*NAMES[:5], *LATER_NAMES), NAMES[5:]
ASK_COST = 0.2
FIRST_STAMP_NS = 1_700_000_000 * 10**9
PAUSE_NS = 10 * 10**9


@dataclass(frozen=True)
class Episode:
    subject: int  # -1 if unknown
    stamps_ns: np.ndarray  # (T,)
    frames: np.ndarray  # (T, m)
    labels: np.ndarray  # (T,)
    weights: np.ndarray  # (T,) of each frame in a score


@dataclass(frozen=True)
class PeopleSet:
    intents: list[str]
    features: list[str]
    rate: float
    stream: bool  # whether labels change within an episode
    train: list[Episode]
    test: list[Episode]


def load_set(name: str) -> PeopleSet:
    """The set's episodes, laid on one time line with a pause between them."""
    path = Path(os.environ.get("QMIND_DATA", "")) / "people" / f"{name}.npz"
    if not path.is_file():
        sys.exit(f"{path} is missing. Set QMIND_DATA, and choose from: {', '.join(NAMES)}.")
    data = dict(np.load(path))
    rate, stream = float(data["rate_hz"]), bool(data["stream"])
    train: list[Episode] = []
    test: list[Episode] = []
    first, start_ns = 0, FIRST_STAMP_NS
    for length, split, subject in zip(data["lengths"], data["split"], data["subject"], strict=True):
        rows, t = slice(first, first + length), np.arange(1, length + 1)
        stamps_ns = start_ns + np.round((t - 1) * 1e9 / rate).astype(np.int64)
        frames = data["frames"][rows].astype(float, order="C")
        weights = np.ones(length) if stream else t / t.sum()
        episode = Episode(int(subject), stamps_ns, frames, data["frame_labels"][rows], weights)
        (test if split else train).append(episode)
        first, start_ns = rows.stop, int(stamps_ns[-1]) + PAUSE_NS
    intents, features = data["class_names"].tolist(), data["feature_names"].tolist()
    return PeopleSet(intents, features, rate, stream, train, test)


def write_bags(people: PeopleSet, out: Path) -> dict[str, list[Path]]:
    """Write a task file, and a labelled bag for each person. Returns the bags of each split."""
    bags: dict[str, list[Path]] = {"train": [], "test": []}
    for split, episodes in (("train", people.train), ("test", people.test)):
        (out / split).mkdir(parents=True, exist_ok=True)
        for subject in sorted({episode.subject for episode in episodes}):
            bag = out / split / ("all" if subject < 0 else f"person_{subject}")
            members = [episode for episode in episodes if episode.subject == subject]
            write_bag(bag, members, people.features)
            _write_labels(Path(f"{bag}.labels.csv"), members, people)
            bags[split].append(bag)
    guesses = {f"assume_{a}": {z: int(a != z) for z in people.intents} for a in people.intents}
    task = {
        "intents": people.intents,
        "rate": people.rate,
        "episode_gap": 2.0,
        "inputs": {"person": {"topic": "/frames", "fields": ["position"]}},
        "actions": {**guesses, "ask": ASK_COST},
    }
    (out / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    return bags


def write_bag(path: Path, episodes: list[Episode], features: list[str], frame_id: str = "") -> None:
    store, type_name = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/JointState"
    header, time = store.types["std_msgs/msg/Header"], store.types["builtin_interfaces/msg/Time"]
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        topic = writer.add_connection("/frames", type_name, typestore=store)
        for episode in episodes:
            for stamp_ns, frame in zip(episode.stamps_ns.tolist(), episode.frames, strict=True):
                head = header(time(*divmod(stamp_ns, 10**9)), frame_id)
                message = store.types[type_name](head, features, frame, np.empty(0), np.empty(0))
                writer.write(topic, stamp_ns, store.serialize_cdr(message, type_name))


def _write_labels(path: Path, episodes: list[Episode], people: PeopleSet) -> None:
    margins = np.array([-0.4, 0.4]) / people.rate
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["start", "end", "intent"])
        for episode in episodes:
            changes = np.flatnonzero(np.diff(episode.labels)) + 1
            for run in np.split(np.arange(len(episode.labels)), changes):
                start, end = episode.stamps_ns[run[[0, -1]]] / 1e9 + margins
                intent = people.intents[episode.labels[run[0]]]
                rows.writerow([f"{start:.4f}", f"{end:.4f}", intent])


def score(episodes: Sequence[Episode], beliefs: Sequence[np.ndarray]) -> dict[str, float]:
    """Weighted means over frames. In the cost, a wrong guess is 1 and a question `ASK_COST`."""
    p = np.concatenate(beliefs)
    labels = np.concatenate([episode.labels for episode in episodes])
    weights = np.concatenate([episode.weights for episode in episodes])
    right = p.argmax(axis=1) == labels
    per_frame = {
        "cost": np.where(1 - p.max(axis=1) > ASK_COST, ASK_COST, ~right),
        "accuracy": right,
        "nll": -np.log(p[np.arange(len(labels)), labels] + 1e-7),
    }
    return {name: float(np.average(v, weights=weights)) for name, v in per_frame.items()}


def score_replays(people: PeopleSet, replays: Iterable[Path]) -> dict[str, float]:
    """Judge each test frame by the newest belief of its episode that is not from its future."""
    columns = ["stamp", *(f"p_{intent}" for intent in people.intents)]
    rows = [row for path in replays for row in csv.DictReader(path.read_text().splitlines())]
    table = np.array([[float(row[column]) for column in columns] for row in rows])
    table = table[np.argsort(table[:, 0])]
    stamps, slack = np.ascontiguousarray(table[:, 0]), 0.25 / people.rate
    beliefs = []
    for episode in people.test:
        seconds = episode.stamps_ns / 1e9
        newest = np.searchsorted(stamps, seconds + slack) - 1
        known = (newest >= 0) & (stamps[newest] >= seconds[0] - slack)
        beliefs.append(np.where(known[:, None], table[newest, 1:], 1 / len(people.intents)))
    return score(people.test, beliefs)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["bags", name, out]:
            write_bags(load_set(name), Path(out))
        case ["score", name, *replays] if replays:
            scores = score_replays(load_set(name), map(Path, replays))
            print(json.dumps({key: round(value, 4) for key, value in scores.items()}))
        case _:
            sys.exit(__doc__)
