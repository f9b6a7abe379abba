import sys

import pytest
from rosgraph_msgs.msg import Clock

from qmind_ros.bags.reader import Bag
from qmind_ros.demo.person import Person, Plan
from qmind_ros.demo.recording import HAND_TOPIC, record

# It has room for one message, and takes longer over each than the player takes to send it.
SLOW_LISTENER = """
import time
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from qmind_ros.nodes.runtime import run_node

def hear(message):
    time.sleep(0.005)
    print(message.pose.position.z, flush=True)

def make():
    node = Node("slow")
    node.create_subscription(PoseStamped, "/hand/pose", hear, 1)
    return node

run_node(make)
"""


@pytest.fixture
def bag(tmp_path):
    record(tmp_path / "bag", Person(1), [Plan("tray", "rises")] * 2)
    return tmp_path / "bag"


def test_a_slow_node_gets_every_message_in_order_and_time_runs_on(ros, bag):
    clock = ros.collect(Clock, "/clock")
    player = ros.start("tools.player", bag=bag, speed=0, tail=5)
    ros.wait_for_publisher("/clock")  # the player waits for the listener, but not for us
    listener = ros.run(sys.executable, "-c", SLOW_LISTENER)
    ros.wait_for(lambda: not player.running)
    assert player.wait() == 0
    assert listener.stop() == 0
    with Bag(bag) as recorded:
        heights = [message.pose.position.z for _, _, message in recorded.messages([HAND_TOPIC])]
        assert clock[-1].clock.sec == recorded.end_ns // 10**9 + 5
    assert [float(line) for line in listener.output.split()] == heights


def test_a_missing_bag_is_named(ros):
    player = ros.start("tools.player", bag="nowhere")
    assert player.wait() == 1
    assert "no bag at nowhere" in player.output
