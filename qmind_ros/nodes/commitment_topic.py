"""The topic `commitment`, which is latched, but gives a late subscriber none that has ended."""

import math
import time

from rclpy.node import Node
from rclpy.publisher import Publisher

import qmind_ros.msg as msg
from qmind_ros.decision.events import ActiveCommitments, Commitment
from qmind_ros.nodes.runtime import LATCHED, MESSAGES, advertise

_DISCOVERY_SECONDS = 0.1  # for subscribers to find a new publisher
_DELIVERY_SECONDS = 0.05  # for a publisher's last message to arrive before the news of its end
_REPAIR_SECONDS = 4.0  # Fast DDS notices a lost message within 3 s, and a retraction must arrive


class CommitmentTopic:
    """DDS cannot take a message out of a publisher's history, so the publisher is replaced.

    Its successor is made in advance, so that every subscriber has found it by then.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = advertise(node, msg.Commitment, "commitment", LATCHED)
        self._history: set[int] = set()  # the ids that it has committed to
        self._published_at = 0.0
        self._replace_at = math.inf
        self._retiring: list[tuple[float, Publisher]] = []  # with the time to destroy each
        self._prepare_successor()

    def publish(self, commitment: Commitment) -> None:
        if commitment.retracted:
            self._expire(commitment.id in self._history)
            self._replace_at = min(self._replace_at, time.monotonic() + _REPAIR_SECONDS)
        else:
            self._history.add(commitment.id)
        self._publisher.publish(MESSAGES.event(commitment))
        self._published_at = time.monotonic()

    def keep_only(self, active: ActiveCommitments) -> None:
        self._expire(bool(self._history - {each.id for each in active.commitments}))

    def tick(self) -> None:
        now = time.monotonic()
        if now >= max(self._replace_at, self._prepared_at + _DISCOVERY_SECONDS):
            self._retiring.append((self._published_at + _DELIVERY_SECONDS, self._publisher))
            self._publisher, self._history, self._replace_at = self._successor, set(), math.inf
            self._prepare_successor()
        while self._retiring and self._retiring[0][0] <= now:
            self._node.destroy_publisher(self._retiring.pop(0)[1])

    def _expire(self, has_ended: bool) -> None:
        if has_ended:
            self._replace_at = 0.0
            self.tick()

    def _prepare_successor(self) -> None:
        self._successor = advertise(self._node, msg.Commitment, "commitment", LATCHED)
        self._prepared_at = time.monotonic()
