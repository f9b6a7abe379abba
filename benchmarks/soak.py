"""Play a million frames to the real nodes on loopback, with people coming and going, and faults.

python -m benchmarks.soak                   the whole run
python -m benchmarks.soak --frames 50000    a short one

It prints a table, and exits with 1 if a target is missed. Linux only.
"""

import argparse
import math
import os
import tempfile
import time
from collections import Counter, deque
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from qmind_ros.msg import Belief, Commitment, Decision
from visualization_msgs.msg import MarkerArray

from qmind_ros.cli.main import main as qmind
from qmind_ros.demo.person import RATE, Person
from qmind_ros.demo.processes import NAMESPACE, Nodes, keep_to_loopback, running_nodes
from qmind_ros.demo.recording import (
    FIRST_STAMP_NS,
    GAZE_TOPIC,
    HAND_TOPIC,
    PAUSE_SECONDS,
    record_training_bags,
)
from qmind_ros.demo.respondent import Respondent
from qmind_ros.demo.task import RIGHT_ACTION, TASK
from qmind_ros.messages.results import stamp_ns
from qmind_ros.nodes.lockstep import PATIENCE_SECONDS, Lockstep
from qmind_ros.nodes.runtime import LATCHED, MESSAGES, RELIABLE
from qmind_ros.nodes.terminal import tool_node

CROWD = 12
TICK_NS = 10**9 // RATE
STALE_TICKS = RATE + 3  # the task's stale_after, and the ticks that a commitment takes to reach us
WARM_UP = 0.15  # of the frames
KILLS = {0.02: "belief_node", 0.04: "decision_node", 0.06: "belief_node", 0.08: "decision_node"}
MOST_GROWTH = 0.05
# A fault of a trial: the inputs that it strikes, and whether they fall silent or send NaN.
TRIAL_FAULTS = {
    "NaN burst, one input": ((HAND_TOPIC,), False),
    "NaN burst, all inputs": ((HAND_TOPIC, GAZE_TOPIC), False),
    "dead topic": ((GAZE_TOPIC,), True),
    "all topics dead": ((HAND_TOPIC, GAZE_TOPIC), True),
}
TIME_FAULTS = ("clock jump forward", "clock jump back", "stamps 3 s late")


class Visitor:
    """Someone who comes, makes a few trials, and leaves with their topics."""

    def __init__(self, number: int, out: Lockstep, counts: Counter) -> None:
        self.name = f"p{number}"
        self.topics = {topic: f"/people/{self.name}{topic}" for topic in (HAND_TOPIC, GAZE_TOPIC)}
        self.valid: deque[tuple[int, int]] = deque(maxlen=10 * RATE)  # stamp, and tick measured
        self.intent = ""
        self._out, self._counts = out, counts
        self._person, self._random = Person(100 + number), np.random.default_rng(number)
        self._hand, self._gaze = PoseStamped(), Vector3Stamped()
        self.script = self._act()
        out.advertise(self.topics[HAND_TOPIC], PoseStamped)
        out.advertise(self.topics[GAZE_TOPIC], Vector3Stamped)

    def _act(self) -> Any:
        """For each tick, the position that each topic has to send."""
        while not set(self.topics.values()) <= self._out.heard_topics():
            yield {}
        for plan in self._person.plans(rounds=6)[: self._random.integers(2, 20)]:
            motion, self.intent = self._person.perform(plan), plan.intent
            struck, silent, span = self._fault(len(motion.hand))
            for step, values in enumerate(np.hstack([motion.hand, motion.gaze]).tolist()):
                sample = {HAND_TOPIC: values[:3], GAZE_TOPIC: values[3:]}
                for topic in struck if step in span else ():
                    sample[topic] = None if silent else [math.nan] * 3
                yield {topic: xyz for topic, xyz in sample.items() if xyz}
            yield from [{}] * round(PAUSE_SECONDS * RATE)

    def _fault(self, steps: int) -> tuple[tuple[str, ...], bool, range]:
        if self._random.random() > 0.25:
            return (), False, range(0)
        name = list(TRIAL_FAULTS)[self._random.integers(len(TRIAL_FAULTS))]
        self._counts[name] += 1
        start = self._random.integers(steps // 2)
        return *TRIAL_FAULTS[name], range(start, start + self._random.integers(5, steps))

    def send(self, sample: dict[str, list[float]], header: Any, measured_tick: int) -> None:
        for topic, xyz in sample.items():
            message = self._hand if topic == HAND_TOPIC else self._gaze
            point = self._hand.pose.position if topic == HAND_TOPIC else self._gaze.vector
            message.header = header
            point.x, point.y, point.z = xyz
            self._out.publish(self.topics[topic], message)
        if any(math.isfinite(xyz[0]) for xyz in sample.values()):
            self.valid.append((stamp_ns(message), measured_tick))


class Soak:
    def __init__(self, node: Any, nodes: Nodes) -> None:
        self.counts: Counter[str] = Counter()
        self.memory: dict[str, list[int]] = {name: [] for name in nodes.processes}
        self._node, self._nodes = node, nodes
        self._out = Lockstep(node, nodes.check)
        self._out.advertise_clock()
        self._random = np.random.default_rng(0)
        self._crowd: dict[str, Visitor] = {}
        self._tick, self._now_ns = 0, FIRST_STAMP_NS
        self._late_until = 0  # the tick until which stamps are late
        self._viewer = None
        self._respondent = Respondent(node, self._reply)
        node.create_subscription(Belief, "belief", self._on_belief, RELIABLE)
        node.create_subscription(Decision, "decision", self._on_decision, RELIABLE)
        node.create_subscription(Commitment, "commitment", self._on_commitment, LATCHED)
        for name in ("belief_node", "decision_node"):
            self._out.follow(f"{NAMESPACE}/{name}")

    def run(self, frames: int) -> None:
        kills = dict(KILLS)
        self._wait_for_nodes()
        while (done := self.counts["frames"] / frames) < 1:
            if kills and done >= min(kills):
                self._kill_and_restart(kills.pop(min(kills)))
            self._step()
            if self._tick % 200 == 0:
                self._toggle_viewer()
                for name, process in self._nodes.processes.items() if done >= WARM_UP else ():
                    self.memory[name].append(resident_bytes(process.pid))
        self._out.catch_up()
        self._out.wait(1.0)

    def _step(self) -> None:
        self._tick += 1
        self._now_ns += TICK_NS
        if self._random.random() < 1 / 1000:
            self._disturb_time()
        self._out.set_clock(self._now_ns)
        self._respondent.tick(self._now_ns)
        if len(self._crowd) < CROWD and self._random.random() < 0.1:
            self.counts["people"] += 1
            visitor = Visitor(self.counts["people"], self._out, self.counts)
            self._crowd[visitor.name] = visitor
        lag = 3 * RATE if self._tick < self._late_until else 0
        header = MESSAGES.header(self._now_ns - lag * TICK_NS, "base_link")
        for visitor in list(self._crowd.values()):
            if (sample := next(visitor.script, None)) is None:
                for topic in self._crowd.pop(visitor.name).topics.values():
                    self._out.withdraw(topic)
            elif sample:
                visitor.send(sample, header, self._tick - lag)
        self._out.wait(0.001, until=lambda: self._out.has_messages_in_flight)

    def _disturb_time(self) -> None:
        fault = TIME_FAULTS[self._random.integers(len(TIME_FAULTS))]
        self.counts[fault] += 1
        if fault == "stamps 3 s late":
            self._late_until = self._tick + 10 * RATE
            self._now_ns += 3 * 10**9  # so that the stamps themselves run on
        else:
            jump_ns = int(self._random.integers(20, 1000)) * 10**9
            self._now_ns += jump_ns if fault == "clock jump forward" else -jump_ns

    def _kill_and_restart(self, name: str) -> None:
        """The crowd goes on for some seconds with the node dead."""
        self.counts[f"{name} killed"] += 1
        self._out.unfollow(f"{NAMESPACE}/{name}")
        self._nodes.kill(name)
        for _ in range(5 * RATE):
            self._step()
        starts = self._starts(name)
        self._nodes.start(name)
        self._out.wait(PATIENCE_SECONDS, lambda: self._starts(name) > starts)
        self._out.wait(2.0)  # for discovery
        self._out.follow(f"{NAMESPACE}/{name}")

    def _starts(self, name: str) -> int:
        return self._nodes.log(name).read_text().count("Active.")

    def _wait_for_nodes(self) -> None:
        names = ("belief_node", "decision_node")
        self._out.wait(PATIENCE_SECONDS, lambda: all(map(self._starts, names)))
        self._out.wait(2.0)

    def _toggle_viewer(self) -> None:
        """Someone looks at the markers for a tenth of the time."""
        if self._viewer is not None:
            self._node.destroy_subscription(self._viewer)
            self._viewer = None
        elif self._tick % 2000 == 200:
            self._viewer = self._node.create_subscription(
                MarkerArray, "markers", lambda _: self.counts.update(["pictures"]), 5, raw=True
            )

    def _reply(self, question: Any) -> str | None:
        self.counts["questions"] += 1
        visitor = self._crowd.get(question.person)
        return visitor.intent if visitor and self._random.random() < 0.9 else None

    def _on_belief(self, belief: Belief) -> None:
        self.counts["frames"] += not belief.episode_ended
        finite = math.isfinite(belief.coherence + belief.entropy)
        self.counts["invalid"] += not (finite and is_distribution(belief.probabilities))

    def _on_decision(self, decision: Decision) -> None:
        self.counts["decisions"] += 1
        self.counts["stale decisions"] += decision.state == Decision.STALE
        finite = math.isfinite(sum(decision.expected_costs))
        self.counts["invalid"] += not (finite and is_distribution(decision.probabilities))

    def _on_commitment(self, commitment: Commitment) -> None:
        """It is judged by what the sensors sent, and not by what the nodes say of it."""
        if commitment.retracted:
            return
        self.counts["commitments"] += 1
        visitor, stamp = self._crowd.get(commitment.person), stamp_ns(commitment)
        ages = [
            self._tick - measured
            for sent_ns, measured in (visitor.valid if visitor else ())
            if 0 <= stamp - sent_ns <= STALE_TICKS * TICK_NS
        ]
        self.counts["stale commitments"] += min(ages, default=math.inf) > STALE_TICKS
        if visitor:
            self.counts["right"] += commitment.action == RIGHT_ACTION[visitor.intent]


def is_distribution(probabilities: Any) -> bool:
    return min(probabilities) >= 0 and abs(sum(probabilities) - 1) < 1e-9


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def train(folder: Path) -> Path:
    task = TASK
    for topic in (HAND_TOPIC, GAZE_TOPIC):
        task = task.replace(topic, f'"/people/{{person}}{topic}"')
    (folder / "task.yaml").write_text(f"{task}stale_after: 1.0\n")
    bags = record_training_bags(folder, prefix="/people/p0")
    options = ["--task", folder / "task.yaml", "--out", folder / "model.npz", "--variant", "full"]
    with (folder / "train.log").open("w") as log, redirect_stdout(log):
        if qmind(["train", *map(str, bags + options)]):
            raise SystemExit("Training failed.")
    return folder / "model.npz"


def report(soak: Soak, tracebacks: int, minutes: float) -> bool:
    """Print the table, and say whether every target was met."""
    counts = soak.counts
    faults = [*TRIAL_FAULTS, *TIME_FAULTS, *sorted({f"{name} killed" for name in KILLS.values()})]
    zeros = {
        "Crashes and tracebacks": tracebacks,
        "Invalid beliefs and decisions": counts["invalid"],
        "Commitments on stale input": counts["stale commitments"],
    }
    rows = [(name, f"{counts[name.lower()]:,}", "") for name in ("Frames", "People", "Decisions")]
    rows += [("Decisions in the state `stale`", f"{counts['stale decisions']:,}", "")]
    rows += [("Questions", f"{counts['questions']:,}", "")]
    rows += [("Commitments", f"{counts['commitments']:,}, of which {counts['right']:,} right", "")]
    rows += [("Marker arrays", f"{counts['pictures']:,}", "")]
    rows += [(f"Fault: {name}", f"{counts[name]:,}", "") for name in faults]
    rows += [(name, f"{count:,}", "0") for name, count in zeros.items()]
    growths = {name: max(sizes) / sizes[0] - 1 for name, sizes in soak.memory.items()}
    for name, sizes in soak.memory.items():
        measured = f"{sizes[0] / 1e6:.1f} to {max(sizes) / 1e6:.1f} MB, {growths[name]:+.1%}"
        rows.append((f"Memory of {name} after warm-up", measured, f"under {MOST_GROWTH:.0%}"))
    print("| | Measured | Target |\n|---|---|---|")
    for row in [*rows, ("Minutes", f"{minutes:.1f}", "")]:
        print(f"| {' | '.join(row)} |")
    return not any(zeros.values()) and max(growths.values()) < MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=1_000_000, help="at least 10,000")
    frames = max(parser.parse_args().frames, 10_000)
    folder = Path(tempfile.mkdtemp(prefix="qmind_soak_"))
    print(f"The model and the nodes' logs are in {folder}.\n", flush=True)
    model = train(folder)
    keep_to_loopback()
    started = time.monotonic()
    # A node that ends unasked raises, and so ends the run with no table.
    with running_nodes(model, folder) as nodes, tool_node("soak", NAMESPACE) as node:
        soak = Soak(node, nodes)
        soak.run(frames)
    crashes = sum(process.returncode != 0 for process in nodes.processes.values())
    crashes += sum(nodes.log(name).read_text().count("Traceback") for name in nodes.processes)
    return 0 if report(soak, crashes, (time.monotonic() - started) / 60) else 1


if __name__ == "__main__":
    raise SystemExit(main())
