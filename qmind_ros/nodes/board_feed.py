"""Feeds a Board from the `belief` and `decision` topics."""

from rclpy.node import Node

from qmind_ros.msg import Belief, Decision
from qmind_ros.nodes.runtime import BEST_EFFORT
from qmind_ros.nodes.subscriptions import Listener
from qmind_ros.views.panels import Board, Panel


class BoardFeed:
    def __init__(self, node: Node, board: Board) -> None:
        self._node, self._board = node, board
        self._clock = node.get_clock()
        self._listeners: list[Listener] = []

    @property
    def listening(self) -> bool:
        return bool(self._listeners)

    def start(self) -> None:
        self._listeners = [
            Listener(self._node, Belief, "belief", self._on_belief, BEST_EFFORT, False),
            Listener(self._node, Decision, "decision", self._on_decision, BEST_EFFORT, False),
        ]

    def stop(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        self._board.clear()

    def panels(self) -> list[Panel]:
        return self._board.panels(self._clock.now().nanoseconds)

    def _on_belief(self, belief: Belief) -> None:
        self._board.on_belief(belief, self._clock.now().nanoseconds)

    def _on_decision(self, decision: Decision) -> None:
        self._board.on_decision(decision, self._clock.now().nanoseconds)
