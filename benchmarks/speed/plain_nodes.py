"""The nodes that `nodes.py` measures ours against, written as rclpy's tutorials teach.

python -m benchmarks.speed.plain_nodes relay | events_relay | quantum_mind
"""

import contextlib
import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from qmind_ros.msg import Belief
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from qmind_ros.nodes.runtime import RELIABLE, run_node

INTENTS = ["left", "right", "ahead"]


def relay() -> Node:
    node = Node("relay")
    publisher = node.create_publisher(PoseStamped, "belief", RELIABLE)
    node.create_subscription(PoseStamped, "hand", publisher.publish, RELIABLE)
    return node


def around_quantum_mind() -> Node:
    from quantum_mind.belief.cobra import COBRA

    node, belief = Node("quantum_mind"), COBRA(len(INTENTS), 3).start()
    publisher = node.create_publisher(Belief, "belief", RELIABLE)

    def on_hand(message: PoseStamped) -> None:
        point = message.pose.position
        probabilities = belief.update([point.x, point.y, point.z]).tolist()
        fields = {"probabilities": probabilities, "coherence": belief.coherence}
        publisher.publish(Belief(header=message.header, intents=INTENTS, **fields))

    node.create_subscription(PoseStamped, "hand", on_hand, RELIABLE)
    return node


if __name__ == "__main__":
    if sys.argv[1] == "events_relay":
        sys.exit(run_node(relay))
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin({"relay": relay, "quantum_mind": around_quantum_mind}[sys.argv[1]]())
