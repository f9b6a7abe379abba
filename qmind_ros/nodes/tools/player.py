"""Plays a bag to live nodes and loses nothing, for the demo and for tests.

    python -m qmind_ros.nodes.start tools.player --ros-args -p bag:=BAG -p speed:=0

Robots have `ros2 bag play`, which the ROS wheels lack.
"""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from rclpy.node import Node

from qmind_ros.bags.reader import Bag
from qmind_ros.errors import QmindError
from qmind_ros.nodes.parameters import SHOW_OVERRIDES, Option, Parameters
from qmind_ros.nodes.runtime import message_class, ros_context
from qmind_ros.nodes.tools.lockstep import PATIENCE_SECONDS, Lockstep

OPTIONS = (
    Option("bag", "", "The bag to play."),
    Option("speed", 1.0, "Times real time; 0 is as fast as the nodes can go.", (0.0, 1000.0)),
    Option("clock", True, "Whether to publish the bag's time on /clock."),
    Option("wait_for", [""], "Topics that must have a subscriber first; by default, any one."),
    Option("nodes", [""], "Nodes, in full, that must listen first: to a topic or to the clock."),
    Option("tail", 0.0, "Seconds for which time goes on after the last message.", (0.0, 3600.0)),
)
_SETTLE_SECONDS = 1.5  # nodes look for new {person} topics about once a second
_CLOCK_STEP_NS = 20_000_000


class Player:
    """Where nodes cannot keep up with `speed`, it waits for them."""

    def __init__(self, out: Lockstep, bag: Bag, speed: float = 1.0, clock: bool = True) -> None:
        self._out, self._bag, self._speed = out, bag, speed
        self.now_ns: int | None = None  # the bag's time
        self._due = 0.0  # on the monotonic clock, when `now_ns` was due
        self.topics: list[str] = []
        self.skipped: list[str] = []  # topics whose type is not installed
        for topic, info in bag.topics.items():
            if clock and topic == "/clock":
                continue
            try:
                out.advertise(topic, message_class(info.type))
                self.topics.append(topic)
            except QmindError:
                self.skipped.append(topic)
        if clock:
            out.advertise_clock()

    def wait_for_listeners(self, topics: Iterable[str] = (), nodes: Sequence[str] = ()) -> None:
        """Wait until `topics`, or else any topic, has a subscriber, and no more are turning up."""
        needed, heard = set(topics), self._out.heard_topics
        if not self._out.wait(PATIENCE_SECONDS, lambda: heard() and needed <= heard()):
            silent = ", ".join(sorted(needed - heard())) or "any topic of the bag"
            raise QmindError(f"Nothing subscribes to {silent}. Start the nodes first.")
        if not self._out.wait(PATIENCE_SECONDS, lambda: self._out.has_found(nodes)):
            raise QmindError(f"Not all of {', '.join(nodes)} listen. Start the nodes first.")
        before: set[str] = set()
        while heard() != before:
            before = heard()
            self._out.wait(_SETTLE_SECONDS)
        self._out.find_listeners()

    def play(self, tail: float = 0.0) -> None:
        """Play the bag, and then let `tail` seconds pass so that its last episodes can end."""
        for topic, received_ns, content in self._bag.serialized(self.topics):
            self._advance(received_ns)
            self._out.publish(topic, bytes(content))
        self._out.catch_up()
        if self.now_ns is not None and tail:
            self._advance(self.now_ns + round(tail * 1e9))
        self._out.wait(0.2)  # for the last messages to leave

    def _advance(self, to_ns: int) -> None:
        if self.now_ns is None:
            self._step(to_ns, 0.0)
        while self.now_ns is not None and self.now_ns < to_ns:
            if self._speed:
                step_ns = min(to_ns - self.now_ns, _CLOCK_STEP_NS)
                self._step(self.now_ns + step_ns, step_ns / 1e9 / self._speed)
            else:
                self._step(to_ns, 0.0)

    def _step(self, to_ns: int, seconds: float) -> None:
        # Time that was lost in waiting for the nodes is not made up in a rush.
        self._due = max(self._due + seconds, time.monotonic())
        self._out.wait(self._due - time.monotonic())
        self.now_ns = to_ns
        self._out.set_clock(to_ns)


def _play() -> int:
    with ros_context():
        node = Node("player", **SHOW_OVERRIDES)
        parameters = Parameters(node, OPTIONS)
        with Bag(Path(parameters["bag"])) as bag:
            player = Player(Lockstep(node), bag, parameters["speed"], parameters["clock"])
            for topic in player.skipped:
                node.get_logger().warning(f"{topic} is left out: its type is not installed.")
            player.wait_for_listeners(parameters["wait_for"], parameters["nodes"])
            player.play(parameters["tail"])
    return 0


def main() -> int:
    try:
        return _play()
    except QmindError as error:
        raise SystemExit(f"qmind: {error}") from None
