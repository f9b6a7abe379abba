"""The example robots, against the real nodes."""

import importlib.util
import signal
import sys
from pathlib import Path

import pytest
from std_msgs.msg import String
from support.live import Scene

EXAMPLES = Path(__file__).parents[2] / "examples"


def start(ros, name, *arguments):
    process = ros.run(sys.executable, EXAMPLES / name, "--ros-args", *arguments)
    ros.wait_for(lambda: ros.node.count_publishers("/outcome"))
    ros.wait_for_publisher("outcome")
    return process


def test_the_robot_asks_obeys_reports_and_stops_when_the_decision_node_dies(ros, small):
    scene, speech = Scene(ros, small.model), ros.publisher(String, "speech")
    robot = start(ros, "robot.py", "-p", "work_seconds:=3.0")
    ros.wait_for(lambda: speech.get_subscription_count() and "is there" in robot.output)
    ros.spin(0.5)
    scene.hesitate(until=lambda: scene.questions)
    ros.wait_for(lambda: "Saying: Which of these" in robot.output)
    speech.publish(String(data="sideways"))
    ros.wait_for(lambda: "Saying: Sorry" in robot.output)
    speech.publish(String(data="The second one."))
    ros.spin(0.5)
    scene.hesitate(until=lambda: scene.commitments)
    ros.wait_for(lambda: scene.active[-1].ended)
    assert [(e.commitment.action, e.how) for e in scene.active[-1].ended] == [
        ("go_right", "confirmed")
    ]

    scene.seconds += 2
    scene.reach_left()
    ros.wait_for(lambda: "Starting go_left" in robot.output)
    scene.decision_node.stop(signal.SIGKILL)
    ros.wait_for(lambda: "Stopping go_left" in robot.output)


@pytest.mark.skipif(not importlib.util.find_spec("py_trees"), reason="py_trees is not installed")
def test_the_behaviour_tree_reads_the_intent_acts_and_reports(ros, small):
    scene = Scene(ros, small.model)
    tree = start(ros, "behaviour_tree.py")
    ros.wait_for(lambda: scene.reports.value("decisions", "open goals") == "1")
    scene.reach_left()
    assert tree.wait() == 0
    assert "Doing go_left" in tree.output
    assert ros.wait_for(lambda: scene.active[-1].ended)[0].how == "confirmed"
