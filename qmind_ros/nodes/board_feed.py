"""Feeds a Board from the `belief` and `decision` topics."""

from rclpy.node import Node
from rclpy.subscription import Subscription

from qmind_ros.messages.panels import Board, Panel
from qmind_ros.msg import Belief, Decision
from qmind_ros.nodes.runtime import BEST_EFFORT


class BoardFeed:
    def __init__(self, node: Node, board: Board) -> None:
        self._node, self._board = node, board
        self._clock = node.get_clock()
        self._subscriptions: list[Subscription] = []

    @property
    def listening(self) -> bool:
        return bool(self._subscriptions)

    def start(self) -> None:
        self._subscriptions = [
            self._node.create_subscription(Belief, "belief", self._on_belief, BEST_EFFORT),
            self._node.create_subscription(Decision, "decision", self._on_decision, BEST_EFFORT),
        ]

    def stop(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())
        self._board.clear()

    def panels(self) -> list[Panel]:
        return self._board.panels(self._clock.now().nanoseconds)

    def _on_belief(self, belief: Belief) -> None:
        self._board.on_belief(belief, self._clock.now().nanoseconds)

    def _on_decision(self, decision: Decision) -> None:
        self._board.on_decision(decision, self._clock.now().nanoseconds)
