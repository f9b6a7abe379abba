"""The crowd, the faults of time and of the nodes, and the record of what came of them."""

import math
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from lifecycle_msgs.srv import ChangeState
from qmind_ros.msg import Belief, Commitment, Decision
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from support import bags
from visualization_msgs.msg import MarkerArray

from benchmarks.soak.reacher import Reacher, table
from benchmarks.soak.robot import Judge, Robot
from benchmarks.soak.visitor import HEAD, Sample, Visitor, message
from qmind_ros.demo.person import RATE
from qmind_ros.demo.processes import NAMESPACE, Nodes
from qmind_ros.demo.respondent import Respondent
from qmind_ros.messages.results import stamp_ns
from qmind_ros.nodes.runtime import BEST_EFFORT, LATCHED, message_class
from qmind_ros.nodes.subscriptions import Listener
from qmind_ros.nodes.tools.lockstep import Lockstep
from qmind_ros.sensing.layout import TF_TYPE

NODES = ("belief_node", "decision_node")
MODELS = ("model.npz", "other.npz")
CROWD = 12
TICK_NS = 10**9 // RATE
GAP_TICKS = RATE // 2 + 2  # past the task's episode_gap
STALE_TICKS = RATE + 3  # the task's stale_after, and the ticks that a commitment takes to reach us
START_SECONDS = 120.0
WARM_UP = 0.15  # of the frames
KILLS = dict(zip((0.02, 0.04, 0.06, 0.08), NODES * 2, strict=True))
UPSETS = (
    "clock jump forward",
    "clock jump back",
    "stamps 3 s late",
    "model swap",
    "belief_node deactivated",
    "decision_node deactivated",
    "burst of best-effort publishers",
    "robot restart",
)


class Soak:
    def __init__(self, node: Any, nodes: Nodes, kind: type[Visitor]) -> None:
        self.kind = kind
        self.counts: Counter[str] = Counter()
        self.memory: dict[str, list[int]] = {name: [] for name in nodes.processes}
        self._node, self._nodes = node, nodes
        self._out = Lockstep(node, nodes.check)
        self._out.advertise_clock()
        self._out.advertise("/tf", message_class(TF_TYPE))
        self._out.advertise("/objects", MarkerArray)
        self._random = np.random.default_rng(0)
        self._crowd: dict[str, Visitor] = {}
        self._arriving: dict[str, Visitor] = {}  # until the belief node has found their topics
        self._tick, self._now_ns = 0, bags.START_NS
        self._late_until = 0  # the tick until which stamps are late
        self._viewer: Listener | None = None
        self._respondent = Respondent(node, self._reply)
        self.judge = Judge(self.counts)
        self._robot = Robot(node, self.judge, self.counts)
        self._clients = {
            (name, kind): node.create_client(kind, f"{name}/{service}")
            for name in NODES
            for kind, service in ((ChangeState, "change_state"), (SetParameters, "set_parameters"))
        }
        Listener(node, Belief, "belief", self._on_belief)
        Listener(node, Decision, "decision", self._on_decision)
        Listener(node, Commitment, "commitment", self._on_commitment, LATCHED)
        for name in NODES:
            self._out.follow(f"{NAMESPACE}/{name}")

    def run(self, frames: int) -> None:
        kills = dict(KILLS)
        self._robot.start()
        self._wait_for_nodes()
        while (done := self.counts["frames"] / frames) < 1:
            if kills and done >= min(kills):
                self._kill_and_restart(kills.pop(min(kills)))
            self._step()
            if self._random.random() < 1 / 200:
                self._upset(UPSETS[self._random.integers(len(UPSETS))])
            if self._random.random() < 1 / 30:
                self._robot.report_one()
            if self._tick % 200 == 0:
                self._toggle_viewer()
                for name, process in self._nodes.processes.items() if done >= WARM_UP else ():
                    self.memory[name].append(resident_bytes(process.pid))
        self._out.catch_up()
        self._out.wait(1.0)
        self.counts["not on commitment"] = sum(
            not self.judge.has_seen(each) for each in self._robot.ever_held
        )

    def _step(self) -> None:
        self._tick += 1
        self._now_ns += TICK_NS
        self._out.set_clock(self._now_ns)
        self._robot.check()
        self._respondent.tick(self._now_ns)
        self._admit()
        if self.kind is Reacher and self._tick % 4 == 0:
            self._publish("/objects", table((self._now_ns - bags.START_NS) / 1e9))
        lag, heads = 3 * RATE if self._tick < self._late_until else 0, list[Any]()
        for visitor in list(self._crowd.values()):
            if (sample := next(visitor.script, None)) is None:
                for topic in self._crowd.pop(visitor.name).topics.values():
                    self._out.withdraw(topic)
            else:
                self._send(visitor, sample, lag, heads)
        if heads:
            self._publish("/tf", bags.tf(*heads))
        self._out.wait(0.001, until=lambda: self._out.has_messages_in_flight)

    def _admit(self) -> None:
        if len(self._crowd) + len(self._arriving) < CROWD and self._random.random() < 0.1:
            self.counts["people"] += 1
            visitor = self.kind(self.counts["people"], self.counts)
            self._arriving[visitor.name] = visitor
            for topic in visitor.topics.values():
                self._out.advertise(topic, PointStamped)
        for name, visitor in list(self._arriving.items()):
            if set(visitor.topics.values()) <= self._out.heard_topics():
                self._crowd[name] = self._arriving.pop(name)

    def _send(self, visitor: Visitor, sample: Sample, lag: int, heads: list[Any]) -> None:
        stamp = self._now_ns - lag * TICK_NS
        for name, xyz in sample.values.items():
            body = message(name, visitor.name, (stamp - bags.START_NS) / 1e9, xyz, sample.frame_id)
            if name == HEAD:
                heads.append(body)
            else:
                self._publish(visitor.topics[name], body)
        visitor.silent_ticks = 0 if sample.values else visitor.silent_ticks + 1
        if sample.values:
            visitor.sent.append((stamp, self._tick - lag, sample.forbidden_by))
        elif visitor.silent_ticks == GAP_TICKS:
            self.judge.end_person(visitor.name)

    def _publish(self, topic: str, body: Any) -> None:
        self._out.publish(topic, bytes(bags.STORE.serialize_cdr(body, body.__msgtype__)))

    def _upset(self, upset: str) -> None:
        """Each comes straight after a tick's messages, which are then still on their way."""
        self.counts[upset] += 1
        if upset == "stamps 3 s late":
            self._late_until = self._tick + 10 * RATE
            self._now_ns += 3 * 10**9  # so that the stamps themselves run on
        elif upset.startswith("clock jump"):
            jump_ns = int(self._random.integers(20, 1000)) * 10**9
            self._now_ns += jump_ns if upset.endswith("forward") else -jump_ns
        elif upset == "model swap":
            model = Parameter("model", value=MODELS[self.counts[upset] % 2]).to_parameter_msg()
            for name in NODES:
                self._interrupt(name, SetParameters, SetParameters.Request(parameters=[model]))
        elif upset.endswith("deactivated"):
            for label in ("deactivate", "activate"):
                request = ChangeState.Request()
                request.transition.label = label
                self._interrupt(upset.split()[0], ChangeState, request)
        elif upset == "robot restart":
            self._robot.die()
            self._go_on(3 * RATE)
            self._robot.start()
        else:
            for topic in [t for visitor in self._crowd.values() for t in visitor.topics.values()]:
                self._out.withdraw(topic)
                self._out.advertise(topic, PointStamped, BEST_EFFORT)

    def _interrupt(self, name: str, kind: type, request: Any) -> None:
        standing = list(self.judge.open)
        reply = self._clients[name, kind].call_async(request)
        if not self._out.wait(START_SECONDS, reply.done):
            raise SystemExit(f"{name} did not answer {request}.")
        result = reply.result()
        if not (result.success if kind is ChangeState else result.results[0].successful):
            raise SystemExit(f"{name} refused {request}.")
        self.judge.end(standing, f"{request} to {name}")
        self._go_on(5)

    def _go_on(self, ticks: int) -> None:
        for _ in range(ticks):
            self._step()

    def _kill_and_restart(self, name: str) -> None:
        """The crowd goes on for some seconds with the node dead."""
        self.counts[f"{name} killed"] += 1
        self._out.unfollow(f"{NAMESPACE}/{name}")
        self._nodes.kill(name)
        self.judge.note_kill(name)
        self._go_on(5 * RATE)
        self._nodes.start(name, MODELS[self.counts["model swap"] % 2])
        self._wait_for_nodes()
        self._out.follow(f"{NAMESPACE}/{name}")

    def _wait_for_nodes(self) -> None:
        """A request to a node that has yet to be discovered is lost, so this one is repeated."""
        for name in NODES:
            client, deadline = self._clients[name, SetParameters], time.monotonic() + START_SECONDS
            while time.monotonic() < deadline:
                reply = client.call_async(SetParameters.Request())
                if self._out.wait(0.5, lambda reply=reply: self._robot.check() or reply.done()):
                    break
        self._out.wait(1.0, self._robot.check)

    def _toggle_viewer(self) -> None:
        """Someone looks at the markers for a tenth of the time."""
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None
        elif self._tick % 2000 == 200:
            self._viewer = Listener(
                self._node, MarkerArray, "markers", lambda _: self.counts.update(["pictures"])
            )

    def _reply(self, question: Any) -> str | None:
        self.counts["questions"] += 1
        visitor = self._crowd.get(question.person)
        return visitor.intent if visitor and self._random.random() < 0.9 else None

    def _on_belief(self, belief: Any) -> None:
        self.counts["frames"] += not belief.episode_ended
        finite = math.isfinite(belief.coherence + belief.entropy)
        self.counts["invalid"] += not (finite and is_distribution(belief.probabilities))

    def _on_decision(self, decision: Any) -> None:
        self.counts[decision.state] += 1
        finite = math.isfinite(sum(decision.expected_costs))
        self.counts["invalid"] += not (finite and is_distribution(decision.probabilities))

    def _on_commitment(self, commitment: Any) -> None:
        """It is judged by what the sensors sent, and not by what the nodes say of it."""
        if commitment.retracted:
            self.judge.end([commitment.id], "its retraction")
            return
        self.counts["commitments"] += 1
        self.judge.note(commitment)
        visitor, stamp = self._crowd.get(commitment.person), stamp_ns(commitment)
        sent = visitor.sent if visitor else ()
        basis = [each for each in sent if 0 <= stamp - each[0] <= STALE_TICKS * TICK_NS]
        _, measured, fault = basis[-1] if basis else (0, -math.inf, "")
        self.counts["on stale input"] += self._tick - measured > STALE_TICKS
        if fault:
            self.counts["on broken input"] += 1
            print(f"On {fault}: {commitment}", flush=True)
        if visitor:
            self.counts["right"] += visitor.is_served_by(commitment)


def is_distribution(probabilities: Any) -> bool:
    return min(probabilities) >= 0 and abs(sum(probabilities) - 1) < 1e-9


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
