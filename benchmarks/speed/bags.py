"""Time bag to frames beside a bare rosbags loop that deserialises the same topics.

python -m benchmarks.speed.bags                the timing tables, in CPU seconds
python -m benchmarks.speed.bags --camera 5     peak memory of training on a bag of 5 GB
"""

import argparse
import math
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

sys.path.insert(0, str(Path(__file__).parents[2] / "test"))

from support import bags
from support.sensing import task_text, task_with, times

from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.survey import survey_layout

MESSAGES = 30_000  # so many that opening the bag does not count
REPEATS = 5
JOINTS = [f"joint_{number}" for number in range(7)]

Messages = Iterator[tuple[str, float, Any]]


def joints(count: int) -> Messages:
    for t in times(0, count / 20, 20):
        yield "/joints", t, bags.joint_state(t, JOINTS, [math.sin(t)] * 7)


def poses(count: int) -> Messages:
    """A little slower than the frames, as a real sensor is, so that it drifts over their grid."""
    for t in times(0, count / 19.9, 19.9):
        yield "/hand", t, bags.pose(t, math.sin(t))


def mixed(count: int) -> Messages:
    for step, t in enumerate(times(0, count / 120, 100)):
        yield "/joints", t, bags.joint_state(t, JOINTS, [math.sin(t)] * 7)
        if step % 5 == 0:
            yield "/hand", t + 0.003, bags.pose(t + 0.003, math.sin(t))


def body(count: int, links: int = 20) -> Messages:
    """One face among a robot's other moving links, all in each message."""
    for t in times(0, count / 20, 20):
        others = [
            bags.transform(t, f"link_{n}", f"link_{n + 1}", math.sin(t)) for n in range(links)
        ]
        yield "/tf", t, bags.tf(bags.transform(t, "base", "face_0", math.sin(t)), *others)


def faces(count: int, people: int = 2) -> Messages:
    yield "/tf_static", 0, bags.tf(bags.transform(0, "base", "camera", z=1))
    for t in times(0, count / people / 20, 20):
        for person in range(people):
            yield "/tf", t, bags.tf(bags.transform(t, "camera", f"face_{person}", math.sin(t)))


ARM, HAND = "arm: {topic: /joints}", "hand: {topic: /hand}"
FACE = 'face: {tf: [base, "face_{person}"]}'
CASES = {
    "JointState of 7 at 20 Hz": (joints, MESSAGES, ARM),
    "PoseStamped at 19.9 Hz": (poses, MESSAGES, HAND),
    "JointState at 100 Hz and PoseStamped at 20 Hz": (mixed, MESSAGES, f"{ARM}, {HAND}"),
    "TF of two faces at 20 Hz": (faces, MESSAGES, FACE),
    "TF of one face among 21 links": (body, MESSAGES // 5, FACE),
}


def best_times(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy machine slows them alike."""
    best = [math.inf] * len(jobs)
    for _ in range(REPEATS):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def bare_loop(path: Path) -> Callable[[], None]:
    def job() -> None:
        with AnyReader([path]) as reader:
            for connection, _, data in reader.messages():
                reader.deserialize(data, connection.msgtype)

    return job


def to_frames(path: Path, inputs: str) -> Callable[[], object]:
    task = task_with(inputs, "rate: 20")
    layout = survey_layout([path], task)
    return lambda: read_recording(path, task, layout, "give")


def print_ratios(folder: Path) -> None:
    print(
        "| Input | Storage | rosbags, µs a message | Bag to frames, µs | Ratio |\n"
        "|---|---|---|---|---|"
    )
    for name, (messages, count, inputs) in CASES.items():
        for storage in ("mcap", "sqlite3"):
            path = bags.write_bag(
                folder / f"{messages.__name__}_{storage}", messages(count), storage
            )
            bare, ours = (
                1e6 * t / count for t in best_times(bare_loop(path), to_frames(path, inputs))
            )
            print(f"| {name} | {storage} | {bare:.1f} | {ours:.1f} | {ours / bare:.2f} |")


def print_growth(folder: Path) -> None:
    print("\n| Ten times | Small, s | Large, s | Ratio |\n|---|---|---|---|")
    cases: dict[str, tuple[str, Iterable[Messages]]] = {
        "the frames: 4,000 to 40,000": (ARM, (joints(4000), joints(40_000))),
        "the people: 20 to 200 at once": (FACE, (faces(4000, 20), faces(40_000, 200))),
    }
    for name, (inputs, sizes) in cases.items():
        paths = [bags.write_bag(folder / f"{name[4:10]}{i}", each) for i, each in enumerate(sizes)]
        small, large = best_times(*(to_frames(path, inputs) for path in paths))
        print(f"| {name} | {small:.3f} | {large:.3f} | {large / small:.1f} |")


def camera(gigabytes: float) -> Messages:
    """VGA images at 20 Hz, and a hand that moves one way or the other in 3 s episodes."""
    pixels, noise = np.zeros(480 * 640 * 3, np.uint8), np.random.default_rng(0)
    for step in range(round(gigabytes * 1e9 / pixels.size)):
        t, (episode, frame) = step / 20, divmod(step, 120)
        yield (
            "/image",
            t,
            bags.make("sensor_msgs/Image", bags.header(t), 480, 640, "rgb8", 0, 1920, pixels),
        )
        if frame == 0:
            yield "/label", t, bags.label(t, ("give", "take")[episode % 2])
        if frame < 60:
            yield "/hand", t, bags.point(t, (-1) ** episode * frame / 60 + noise.normal(0, 0.2))


def print_memory(folder: Path, gigabytes: float) -> None:
    path = bags.write_bag(folder / "camera", camera(gigabytes))
    (task := folder / "task.yaml").write_text(task_text(HAND, "rate: 20"))
    size = sum(file.stat().st_size for file in path.iterdir()) / 1e9
    print("| Command | Bag, GB | Wall time, s | Peak memory, MB |\n|---|---|---|---|")
    # The peak is over all children so far, so the smaller command goes first.
    for command, *more in (["inspect"], ["train", "--out", str(folder / "m.npz"), "--jobs", "1"]):
        start = time.monotonic()
        words = [sys.executable, "-m", "qmind_ros", command, str(path), "--task", str(task), *more]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
        print(f"| `qmind {command}` | {size:.1f} | {time.monotonic() - start:.0f} | {peak:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camera", type=float, metavar="GB")
    gigabytes = parser.parse_args().camera
    with TemporaryDirectory() as scratch:
        if gigabytes:
            print_memory(Path(scratch), gigabytes)
        else:
            print_ratios(Path(scratch))
            print_growth(Path(scratch))
