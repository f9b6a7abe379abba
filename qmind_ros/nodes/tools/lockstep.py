"""Publishing to live nodes as fast as they can take it, and no faster.

A subscriber's queue drops its oldest message when it is full, however reliable the QoS. So before
a topic is used a second time, each node that listens must answer a trivial service request. An
executor serves the messages that came before a request no later than the request itself.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any

from rcl_interfaces.srv import GetParameterTypes
from rclpy.client import Client
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock

from qmind_ros.errors import QmindError
from qmind_ros.nodes.runtime import LATCHED, RELIABLE, advertise

PATIENCE_SECONDS = 120.0  # a node's first start compiles its kernels
_RESEND_SECONDS = 1.0  # DDS can lose the first reply of a service that it has just discovered
_POLL_SECONDS = 0.02
_JUMP_NS = 100_000_000


class Lockstep:
    """The publishers of `node`, whose callbacks are served whenever it waits."""

    def __init__(self, node: Node, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called during every wait, and ends the wait by raising."""
        self._node = node
        self._check = check
        self._executor = EventsExecutor()
        self._executor.add_node(node)
        self._publishers: dict[str, Publisher] = {}
        self._listeners: dict[str, Client] = {}
        self._in_flight: set[str] = set()
        self._clock: Publisher | None = None
        self._clock_ns = 0

    def advertise(self, topic: str, kind: type, qos: QoSProfile = RELIABLE) -> None:
        qos = LATCHED if topic.endswith("/tf_static") else qos
        self._publishers[topic] = advertise(self._node, kind, topic, qos, overridable=False)

    def advertise_clock(self) -> None:
        self._clock = self._node.create_publisher(Clock, "/clock", 1)

    def withdraw(self, topic: str) -> None:
        self._node.destroy_publisher(self._publishers.pop(topic))

    def heard_topics(self) -> set[str]:
        return {topic for topic, out in self._publishers.items() if out.get_subscription_count()}

    def find_listeners(self) -> None:
        """From now on, keep in step with every node that subscribes to a topic, or to the clock.

        A node downstream that fell behind the clock would take its beliefs for stale.
        """
        for topics in (self._publishers, ["/clock"] if self._clock else []):
            names = {
                f"{info.node_namespace.rstrip('/')}/{info.node_name}"
                for topic in topics
                for info in self._node.get_subscriptions_info_by_topic(topic)
                if not info.node_name.startswith("_")  # hidden, or not yet discovered by name
            }
            for name in sorted(names - {self._node.get_fully_qualified_name()}):
                self.follow(name)

    def follow(self, name: str) -> None:
        """Keep in step with this node too. Those downstream should be followed last."""
        if name not in self._listeners:
            service = f"{name}/get_parameter_types"
            self._listeners[name] = self._node.create_client(GetParameterTypes, service)

    def has_found(self, names: Iterable[str]) -> bool:
        """Whether all of these nodes listen, and can be kept in step."""
        self.find_listeners()
        return all(n in self._listeners and self._listeners[n].service_is_ready() for n in names)

    def unfollow(self, name: str) -> None:
        self._node.destroy_client(self._listeners.pop(name))

    @property
    def has_messages_in_flight(self) -> bool:
        return bool(self._in_flight)

    def publish(self, topic: str, message: Any) -> None:
        """Publish a message, or its CDR bytes."""
        if topic in self._in_flight:
            self.catch_up()
        self._in_flight.add(topic)
        self._publishers[topic].publish(message)

    def set_clock(self, now_ns: int) -> None:
        """Move simulated time, once the listeners have had all that came before."""
        if self._clock is not None:
            self.catch_up()
            message = Clock()
            message.clock.sec, message.clock.nanosec = divmod(now_ns, 10**9)
            self._clock.publish(message)
            if abs(now_ns - self._clock_ns) > _JUMP_NS:
                # A jump that came after the next message would make that message look old.
                self._in_flight.add("/clock")
                self.catch_up()
            self._clock_ns = now_ns

    def catch_up(self) -> None:
        """Wait until the listeners that are still alive have had all that was published."""
        if self._in_flight:
            self._in_flight.clear()
            for name, client in self._listeners.items():
                self._ping(name, client)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Serve callbacks for `seconds`, or less if `until()` comes true. Say whether it did."""
        deadline = time.monotonic() + seconds
        while not until():
            self._check()
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, _POLL_SECONDS))
        return True

    def _ping(self, name: str, client: Client) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while client.service_is_ready():
            reply = client.call_async(GetParameterTypes.Request())
            if self.wait(_RESEND_SECONDS, reply.done):
                return
            client.remove_pending_request(reply)
            if time.monotonic() > deadline:
                raise QmindError(f"The node {name} listens but has stopped answering. Restart it.")
