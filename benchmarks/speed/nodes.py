"""CPU, latency, start-up and memory of the live nodes, beside plain rclpy nodes.

python -m benchmarks.speed.nodes
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "test"))

import numpy as np
from geometry_msgs.msg import Pose, PoseArray, PoseStamped
from qmind_ros.msg import Belief, Decision
from rclpy.serialization import serialize_message
from support.bags import START_NS, STORE, pose, write_bag, write_labels
from support.live import process_status
from support.models import DIRECTIONS, INTENTS, TASK
from support.ros import Process, Ros, ros_domain
from support.targets import TASK as TARGETS_TASK
from support.targets import day_one, marker_array
from visualization_msgs.msg import MarkerArray

from benchmarks.timing import print_table
from qmind_ros.bags.survey import survey_layout
from qmind_ros.messages.results import stamp_ns
from qmind_ros.model.storage import load_model, save_model
from qmind_ros.model.task import parse_task
from qmind_ros.nodes.runtime import MESSAGES
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

RATE, FRAMES, ROUNDS = 500, 400, 3
TARGETS, TARGETS_RATE = 32, 100
CROWDS, CROWD_RATE, LIST_RATE = (10, 100), 10, 30
PLAIN_NODES = Path(__file__).with_name("plain_nodes.py")


def train_models(folder: Path) -> tuple[Path, Path]:
    """The full filter, trained with the defaults at 500 Hz, and the same one for many people."""
    random, messages, labels = np.random.default_rng(0), [], []
    for episode in range(18):
        times, intent = 2.0 * episode + np.arange(50) / RATE, episode % 3
        path = np.linspace(0, 1, 50)[:, None] * DIRECTIONS[intent] + random.normal(0, 0.2, (50, 3))
        messages += [("/hand", t, pose(t, *xyz)) for t, xyz in zip(times, path, strict=True)]
        labels.append((times[0], times[0] + 1, INTENTS[intent]))
    bag = write_bag(folder / "bag", messages)
    write_labels(bag, labels)
    text = TASK.replace("rate: 20", f"rate: {RATE}")
    text = text.replace("/hand, fields: [point]", "hand, fields: [pose.position]")
    model = train([bag], parse_task(text, "task"), TrainOptions(variant="full", jobs=1)).model
    crowd = replace(
        model,
        task=parse_task(text.replace("topic: hand", 'topic: "{person}/hand"'), "task"),
        layout=replace(model.layout, rate=CROWD_RATE),
    )
    save_model(model, folder / "one.npz")
    save_model(crowd, folder / "crowd.npz")
    return folder / "one.npz", folder / "crowd.npz"


def cpu_ns(process: Process) -> int:
    """Of all its threads, those of DDS too."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in threads)


class Rig:
    """A node in a namespace of its own, with sensors before it and a listener after it."""

    def __init__(self, ros: Ros, node: Process, inputs: list[str], output: str, kind: type) -> None:
        self.node, self._ros, self._output = node, ros, output
        self._hands = [ros.publisher(PoseStamped, topic) for topic in inputs]
        self.before_each_frame: Callable[[int], None] = lambda index: None
        self._arrivals: dict[int, int] = {}
        self.cpu_us: list[float] = []
        self.latencies_us: list[float] = []
        ros.node.create_subscription(kind, output, self._note_arrival, 10_000)

    def _note_arrival(self, message: Belief, info: dict[str, int]) -> None:
        # DDS stamps the arrival, so this process's own executor is no part of the latency.
        self._arrivals.setdefault(stamp_ns(message), info["received_timestamp"])

    def play(self, rate: float, frames: int) -> None:
        self._ros.wait_for(lambda: all(hand.get_subscription_count() for hand in self._hands))
        if not self.cpu_us:
            self._ros.wait_for_publisher(self._output)
        self._arrivals.clear()
        count, start_ns = frames * len(self._hands), time.time_ns() + 50_000_000
        offsets = [round(i * 1e9 / rate / len(self._hands)) for i in range(len(self._hands))]
        stamps = [
            start_ns + round(n * (1e9 / rate)) + own for n in range(frames) for own in offsets
        ]
        messages, sent = [self._message(stamp) for stamp in stamps], {}
        cpu_before = cpu_ns(self.node)
        for index, (stamp, message) in enumerate(zip(stamps, messages, strict=True)):
            time.sleep(max(0.0, (stamp - time.time_ns()) / 1e9))
            self.before_each_frame(index)
            sent[stamp] = time.time_ns()
            self._hands[index % len(self._hands)].publish(message)
        time.sleep(0.02)
        self.cpu_us.append((cpu_ns(self.node) - cpu_before) / count / 1e3)
        self._ros.wait_for(lambda: sent.keys() <= self._arrivals.keys())
        self.latencies_us += [(self._arrivals[stamp] - sent[stamp]) / 1e3 for stamp in sent]

    @staticmethod
    def _message(stamp: int) -> bytes:
        message = PoseStamped(header=MESSAGES.header(stamp, "base_link"))
        position = message.pose.position
        position.x, position.y, position.z = (
            stamp % prime / prime / 2 for prime in (997, 991, 983)
        )
        return serialize_message(message)


def start(ros: Ros, node: str, namespace: str, model: Path, **environment: Path) -> Process:
    return ros.start(node, "-r", f"__ns:=/{namespace}", model=model, environment=environment)


def seconds_to_start(ros: Ros, model: Path) -> float:
    began = time.monotonic()
    node = start(ros, "belief_node", "start", model, NUMBA_CACHE_DIR=ros.folder / "kernels")
    ros.wait_for(lambda: "Active" in node.output)
    seconds = time.monotonic() - began
    node.stop()
    return seconds


def measure_one_input(ros: Ros, model: Path) -> dict[str, Rig]:
    rigs = {}
    for name in ("relay", "events_relay", "quantum_mind"):
        node = ros.run(sys.executable, PLAIN_NODES, name, "--ros-args", "-r", f"__ns:=/{name}")
        kind = Belief if name == "quantum_mind" else PoseStamped
        rigs[name] = Rig(ros, node, [f"{name}/hand"], f"{name}/belief", kind)
    node = start(ros, "belief_node", "ours", model)
    rigs["belief"] = Rig(ros, node, ["ours/hand"], "ours/belief", Belief)
    start(ros, "belief_node", "both", model)
    node = start(ros, "decision_node", "both", model)
    rigs["decision"] = Rig(ros, node, ["both/hand"], "both/decision", Decision)
    ros.wait_for(lambda: ros.node.count_publishers("both/belief"))
    ros.spin(3.0)  # for the two nodes to find each other
    for _ in range(ROUNDS):
        for rig in rigs.values():
            rig.play(RATE, FRAMES)
    return rigs


def measure_crowd(ros: Ros, model: Path, people: int) -> tuple[float, float]:
    """The share of a core, and the peak memory in MB."""
    name = f"crowd{people}"
    node = start(ros, "belief_node", name, model)
    rig = Rig(ros, node, [f"{name}/id{i}/hand" for i in range(people)], f"{name}/belief", Belief)
    rig.play(CROWD_RATE, 2)  # everyone arrives
    ros.spin(1.2)
    rig.play(CROWD_RATE, 2 * CROWD_RATE)
    return rig.cpu_us[-1] * people * CROWD_RATE / 1e6, megabytes(node)


def measure_list(ros: Ros, crowd: Path) -> list[float]:
    """The share of a core for ten people at 30 Hz: on a topic each, and in one MarkerArray."""
    model, random, shares = load_model(crowd), np.random.default_rng(0), []
    listed = 'topic: /people, fields: ["markers[id={person}].pose.position"]'
    task = parse_task(TASK.replace("topic: /hand, fields: [point]", listed), "task")
    sample = [("/people", t, marker_array(t, {0: (t, 0, 0)})) for t in np.arange(9) / LIST_RATE]
    inputs = survey_layout([write_bag(ros.folder / "list", sample)], task).inputs
    layout = replace(model.layout, rate=LIST_RATE)
    save_model(replace(model, layout=layout), ros.folder / "topics.npz")
    model = replace(model, task=task, layout=replace(layout, inputs=inputs))
    save_model(model, ros.folder / "list.npz")

    node = start(ros, "belief_node", "topics", ros.folder / "topics.npz")
    rig = Rig(ros, node, [f"topics/id{i}/hand" for i in range(10)], "topics/belief", Belief)
    rig.play(LIST_RATE, 2)  # everyone arrives
    ros.spin(1.5)
    rig.play(LIST_RATE, 3 * LIST_RATE)
    shares.append(rig.cpu_us[-1] * 10 * LIST_RATE / 1e6)

    node = start(ros, "belief_node", "list", ros.folder / "list.npz")
    out, beliefs = ros.publisher(MarkerArray, "/people"), ros.collect(Belief, "list/belief")
    ros.wait_for(out.get_subscription_count)
    ros.wait_for_publisher("list/belief")
    start_ns, cpu_before = time.time_ns(), cpu_ns(node)
    for frame in range(3 * LIST_RATE):
        stamp = start_ns + frame * 10**9 // LIST_RATE
        places = dict(enumerate(random.uniform(0, 0.5, (10, 3)).tolist()))
        message = marker_array((stamp - START_NS) / 1e9, places)
        time.sleep(max(0.0, (stamp - time.time_ns()) / 1e9))
        out.publish(bytes(STORE.serialize_cdr(message, message.__msgtype__)))
    time.sleep(0.02)
    shares.append((cpu_ns(node) - cpu_before) / 3e9)
    ros.wait_for(lambda: len(beliefs) >= 30 * LIST_RATE - 10)
    return shares


def target_lists(count: int) -> list[bytes]:
    """With no ids, and each a little moved, as a detector gives them."""
    random, lists = np.random.default_rng(0), []
    places = random.uniform(-1, 1, (TARGETS, 3))
    for _ in range(count):
        poses = [Pose() for _ in places]
        for each, xyz in zip(poses, places + random.normal(0, 1e-3, places.shape), strict=True):
            each.position.x, each.position.y, each.position.z = xyz.tolist()
        lists.append(
            serialize_message(PoseArray(header=MESSAGES.header(0, "base_link"), poses=poses))
        )
    return lists


def measure_targets(ros: Ros, fixed: Path) -> dict[str, float]:
    """CPU a frame in µs, beside that with three fixed intents at the same rate."""
    task = f"rate: {TARGETS_RATE}\n{TARGETS_TASK.replace('topic: /', 'topic: ')}"
    save_model(day_one(task), model := ros.folder / "targets.npz")
    slower = load_model(fixed)
    slower = replace(slower, layout=replace(slower.layout, rate=TARGETS_RATE))
    save_model(slower, fixed := ros.folder / "fixed.npz")
    cases = {
        "Three fixed intents": (fixed, 0),
        f"{TARGETS} targets, listed once a second": (model, TARGETS_RATE),
        f"{TARGETS} moving targets, listed with every frame": (model, 1),
    }
    rigs, lists = {}, target_lists(FRAMES)
    for number, (name, (path, every)) in enumerate(cases.items()):
        node = start(ros, "belief_node", space := f"case{number}", path)
        rigs[name] = Rig(ros, node, [f"{space}/hand"], f"{space}/belief", Belief)
        if every:
            out = ros.publisher(PoseArray, f"{space}/objects")
            ros.wait_for(out.get_subscription_count)
            rigs[name].before_each_frame = lambda i, o=out, n=every: i % n or o.publish(lists[i])
    for _ in range(ROUNDS):
        for rig in rigs.values():
            rig.play(TARGETS_RATE, FRAMES)
    return {name: float(np.median(rig.cpu_us)) for name, rig in rigs.items()}


def print_targets(cpu: dict[str, float]) -> None:
    fixed = next(iter(cpu.values()))
    rows = ([name, f"{us:.0f}", f"{us / fixed:.1f}×"] for name, us in cpu.items())
    print_table([f"`belief_node` at {TARGETS_RATE} Hz", "CPU a frame (µs)", "Ratio"], rows)


def megabytes(node: Process) -> float:
    return process_status(node, "VmHWM") * 1024 / 1e6


def print_one_input(rigs: dict[str, Rig]) -> None:
    titles = {
        "relay": "Empty rclpy relay",
        "events_relay": "Empty relay on our executor",
        "quantum_mind": "Plain node around quantum-mind",
        "belief": "`belief_node`",
        "decision": "`decision_node`, timed from the sensor",
    }
    cpu = {name: np.median(rig.cpu_us) for name, rig in rigs.items()}
    median = {name: np.median(rig.latencies_us) for name, rig in rigs.items()}
    print("| At 500 Hz | CPU a frame (µs) | Median latency (µs) | p99 (µs) |\n|---|---|---|---|")
    for name, rig in rigs.items():
        p99 = np.percentile(rig.latencies_us, 99)
        print(f"| {titles[name]} | {cpu[name]:.0f} | {median[name]:.0f} | {p99:.0f} |")
    print("\n| Measure | Result |\n|---|---|")
    print(f"| CPU a frame, to quantum-mind's | {cpu['belief'] / cpu['quantum_mind']:.2f}× |")
    print(f"| Median latency, to the relay's | {median['belief'] / median['relay']:.2f}× |")
    for name in ("belief", "decision"):
        print(f"| Peak memory of `{name}_node` | {megabytes(rigs[name].node):.0f} MB |")


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the peers too
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model, crowd_model = train_models(folder)
        with ros_domain(folder) as ros:
            print_one_input(measure_one_input(ros, model))
        with ros_domain(folder) as ros:
            (few, _), (many, memory) = (measure_crowd(ros, crowd_model, n) for n in CROWDS)
        shares = f"{many / few:.1f}× ({many:.1%} and {few:.1%} of a core)"
        print(f"| CPU for 100 people at 10 Hz, to that for 10 | {shares} |")
        print(f"| Peak memory with 100 people | {memory:.0f} MB |")
        with ros_domain(folder) as ros:
            topics, listed = measure_list(ros, crowd_model)
        shares = f"{listed / topics:.2f}× ({listed:.1%} and {topics:.1%} of a core)"
        print(f"| CPU for 10 people at 30 Hz in one list, to that on 10 topics | {shares} |")
        with ros_domain(folder) as ros:
            for title in ("First start, which compiles", "Second start"):
                print(f"| {title} | {seconds_to_start(ros, model):.1f} s |")
        with ros_domain(folder) as ros:
            print_targets(measure_targets(ros, model))


if __name__ == "__main__":
    main()
