"""A py_trees behaviour around the action `read_intent`, in a tree that serves one person.

python3 examples/behaviour_tree.py --ros-args -r __ns:=/qmind
"""

import contextlib

import py_trees
import rclpy
from py_trees.common import Access, Status
from qmind_ros.action import ReadIntent
from qmind_ros.msg import Outcome
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node


class ReadIntentBehaviour(py_trees.behaviour.Behaviour):
    """Succeeds with `commitment` on the blackboard. If it is interrupted, it cancels its goal."""

    def __init__(self, node: Node, person: str = "", timeout: float = 0.0) -> None:
        super().__init__("read intent")
        self.client = ActionClient(node, ReadIntent, "read_intent")
        self.goal = ReadIntent.Goal(person=person, timeout=timeout)
        self.board = self.attach_blackboard_client()
        self.board.register_key("commitment", Access.WRITE)
        self.sent = self.result = None

    def initialise(self) -> None:
        self.sent = self.result = None

    def update(self) -> Status:
        if not self.client.server_is_ready():
            return Status.FAILURE if self.sent else Status.RUNNING
        if self.sent is None:
            self.sent = self.client.send_goal_async(self.goal, self.on_feedback)
        if self.sent.done() and self.result is None:
            if not self.sent.result().accepted:
                return Status.FAILURE
            self.result = self.sent.result().get_result_async()
        if self.result is None or not self.result.done():
            return Status.RUNNING
        result = self.result.result().result
        self.board.commitment, self.feedback_message = result.commitment, result.message
        return Status.SUCCESS if result.committed else Status.FAILURE

    def terminate(self, new_status: Status) -> None:
        if new_status == Status.INVALID and self.status == Status.RUNNING and self.sent:
            self.sent.add_done_callback(cancel)

    def on_feedback(self, message) -> None:
        self.feedback_message = message.feedback.decision.reason


def cancel(sent) -> None:
    if sent.result().accepted:
        sent.result().cancel_goal_async()


class Act(py_trees.behaviour.Behaviour):
    """Stands for the robot's own subtree. A long action should stop if it leaves `active`."""

    def __init__(self, node: Node) -> None:
        super().__init__("act")
        self.node, self.outcomes = node, node.create_publisher(Outcome, "outcome", 10)
        self.board = self.attach_blackboard_client()
        self.board.register_key("commitment", Access.READ)

    def update(self) -> Status:
        commitment = self.board.commitment
        self.node.get_logger().info(f"Doing {commitment.action}.")
        # Until its outcome is reported, the next goal would get the same commitment.
        self.outcomes.publish(Outcome(person=commitment.person, episode=commitment.episode))
        self.outcomes.wait_for_all_acked(Duration(seconds=1))
        return Status.SUCCESS


def main() -> None:
    node = Node("behaviour_tree")
    steps = [ReadIntentBehaviour(node, timeout=30.0), Act(node)]
    tree = py_trees.composites.Sequence("serve a person", memory=True, children=steps)
    while tree.status != Status.SUCCESS:
        tree.tick_once()
        rclpy.spin_once(node, timeout_sec=0.05)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        main()
