"""Subscriptions to the task's topics, which follow people as they come and go."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from qmind_ros.errors import QmindError, listed
from qmind_ros.nodes.decoding import decoder
from qmind_ros.nodes.parameters import Option, Parameters
from qmind_ros.nodes.runtime import message_class
from qmind_ros.nodes.subscriptions import Listener
from qmind_ros.sensing.layout import ANY_TYPE
from qmind_ros.sensing.names import PERSON, person_in
from qmind_ros.sensing.ros4hri import is_match_topic

MOST_PERSON_TOPICS = 1024
_STATIC_TF = "/tf_static"
_LATCHED = DurabilityPolicy.TRANSIENT_LOCAL
INPUT_OPTIONS = (
    Option(
        "input_reliability",
        "auto",
        "The QoS of the inputs. auto is reliable, except where a publisher is best-effort.",
        choices=("auto", "reliable", "best_effort"),
    ),
    Option("input_depth", 1000, "The queue of each input, in messages.", limits=(1, 100_000)),
    Option("discovery_rate", 5.0, "Searches for {person} topics a second.", limits=(0.1, 50.0)),
)


@dataclass
class _Subscribed:
    type_name: str
    listener: Listener
    personal: bool
    deserted: bool = False  # it had no publisher at the last search


class Inputs:
    """`receive(topic, message)` takes their messages.

    A topic of any type is subscribed to once a publisher has shown which it has.
    """

    def __init__(
        self, node: Node, parameters: Parameters, receive: Callable[[str, Any], None]
    ) -> None:
        self._node = node
        self._parameters = parameters
        self._receive = receive
        self._patterns: dict[str, str] = {}
        self._list_topic = ""
        self._topics: dict[str, _Subscribed] = {}
        self._next_search = 0.0
        self.turned_away = 0  # topics past MOST_PERSON_TOPICS at the last search
        self._unreadable: dict[str, str] = {}  # why, by topic

    def follow(self, patterns: dict[str, str], list_topic: str) -> None:
        """Listen to these, of which each has a message type. What is still wanted goes unbroken.

        A latched topic is subscribed to anew, as only that brings its message again.
        """
        self._patterns, self._list_topic, self._unreadable = patterns, list_topic, {}
        for name, topic in list(self._topics.items()):
            kinds = {kind for p, kind in patterns.items() if person_in(name, p) is not None}
            if self._is_latched(name) or not kinds & {topic.type_name, ANY_TYPE}:
                self._unsubscribe(name)
        for pattern, type_name in patterns.items():
            if not (PERSON in pattern or type_name == ANY_TYPE or pattern in self._topics):
                self._subscribe(pattern, type_name, personal=False)

    def __len__(self) -> int:
        return len(self._topics)

    def close(self) -> None:
        for name in list(self._topics):
            self._unsubscribe(name)

    def maintain(self) -> None:
        """Follow the graph. It may be called often, for it keeps to `discovery_rate`."""
        for name in self._patterns:
            if not (PERSON in name or name in self._topics or name in self._unreadable):
                for info in self._publishers(name)[:1] if self._node.count_publishers(name) else ():
                    self._subscribe(name, info.topic_type, personal=False)
        if time.monotonic() < self._next_search:
            return
        self._next_search = time.monotonic() + 1 / self._parameters["discovery_rate"]
        for name, topic in list(self._topics.items()):
            if self._has_unheard_publishers(topic) and self._is_too_strict(name, topic):
                self._unsubscribe(name)
                self._subscribe(name, topic.type_name, topic.personal)
        if any(PERSON in pattern for pattern in self._patterns):
            self._forget_the_departed()
            self._find_newcomers()

    def why_silent(self, pattern: str) -> str:
        """What the graph says of a topic that gives no messages; empty if nothing is amiss."""
        names = self._advertised(pattern) if PERSON in pattern else [pattern]
        for name in names:
            if name in self._unreadable:
                return self._unreadable[name]
            wanted = (
                self._topics[name].type_name if name in self._topics else self._patterns[pattern]
            )
            offered = {info.topic_type for info in self._publishers(name)}
            if wanted != ANY_TYPE and (others := sorted(offered - {wanted})):
                return f"{name} has the type {listed(others)}, but the model needs {wanted}."
            if name in self._topics and self._has_unheard_publishers(self._topics[name]):
                return f"The QoS of {name} does not suit. Set input_reliability to auto."
            if not offered and PERSON not in pattern:
                return f"Nothing publishes {self._node.resolve_topic_name(name)}."
        return ""

    def _advertised(self, pattern: str) -> list[str]:
        return [
            name for name, _ in self._node.get_topic_names_and_types() if person_in(name, pattern)
        ]

    def _publishers(self, name: str) -> list[Any]:
        return self._node.get_publishers_info_by_topic(name)

    def _forget_the_departed(self) -> None:
        for name, topic in list(self._topics.items()):
            if topic.personal:
                # One more search goes by first, in which its last messages are served.
                was_deserted, topic.deserted = topic.deserted, not self._node.count_publishers(name)
                if was_deserted and topic.deserted:
                    self._unsubscribe(name)

    def _find_newcomers(self) -> None:
        self.turned_away = 0
        for name, types in self._node.get_topic_names_and_types():
            if name in self._topics:
                continue
            wanted = next((t for p, t in self._patterns.items() if person_in(name, p)), None)
            wanted = types[0] if wanted == ANY_TYPE else wanted
            if wanted in types and self._node.count_publishers(name):
                if len(self._topics) >= MOST_PERSON_TOPICS:
                    self.turned_away += 1
                else:
                    self._subscribe(name, wanted, personal=True)

    def _reliability(self, name: str) -> ReliabilityPolicy:
        choice = "reliable" if name == _STATIC_TF else self._parameters["input_reliability"]
        offered = [info.qos_profile.reliability for info in self._publishers(name)]
        if choice == "best_effort" or (
            choice == "auto" and ReliabilityPolicy.BEST_EFFORT in offered
        ):
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE

    def _has_unheard_publishers(self, topic: _Subscribed) -> bool:
        heard = topic.listener.subscription.get_publisher_count()
        return heard < self._node.count_publishers(topic.listener.topic)

    def _is_too_strict(self, name: str, topic: _Subscribed) -> bool:
        used = topic.listener.subscription.qos_profile.reliability
        latched = topic.listener.subscription.qos_profile.durability == _LATCHED
        return used == ReliabilityPolicy.RELIABLE != self._reliability(name) or (
            latched and not self._is_latched(name)
        )

    def _is_latched(self, name: str) -> bool:
        """A list of targets, or whose a face is, may be published once, before this node starts."""
        offered = {info.qos_profile.durability for info in self._publishers(name)}
        return name == _STATIC_TF or (
            (name == self._list_topic or is_match_topic(name)) and offered == {_LATCHED}
        )

    def _subscribe(self, name: str, type_name: str, personal: bool) -> None:
        qos = QoSProfile(depth=self._parameters["input_depth"], reliability=self._reliability(name))
        if self._is_latched(name):
            qos.durability = _LATCHED
        try:
            decoder(type_name)
        except QmindError as error:
            self._unreadable[name] = str(error)
            return
        kind, receive = message_class(type_name), partial(self._receive, name)
        listener = Listener(self._node, kind, name, receive, qos, overridable=False)
        self._topics[name] = _Subscribed(type_name, listener, personal)

    def _unsubscribe(self, name: str) -> None:
        self._topics.pop(name).listener.close()


def check_patterns(node: Node, patterns: dict[str, str]) -> None:
    """Refuse topics that could not be subscribed to."""
    for pattern, type_name in patterns.items():
        if type_name != ANY_TYPE:
            decoder(type_name)
        try:
            node.resolve_topic_name(pattern.replace(PERSON, "id"))
        except (RuntimeError, InvalidTopicNameException):
            raise QmindError(
                f"{pattern} is not a valid ROS 2 topic name. Rename it in the bags and the task."
            ) from None
