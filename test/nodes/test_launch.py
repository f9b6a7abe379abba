"""The launch files under the real `ros2 launch`, wherever that is installed."""

import importlib.util
import shutil

import pytest
from qmind_ros.msg import Belief, Decision
from support.live import Hand, Reports, reach_left
from support.models import INTENTS
from visualization_msgs.msg import MarkerArray

from qmind_ros.model.storage import load_model

# Not `launch`: from the top of the repository, that name finds the folder of launch files.
pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros is not installed",
)


def launch(ros, file, **arguments):
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return ros.run("ros2", "launch", "--noninteractive", "qmind_ros", file, *words)


def test_robot_launch_gives_beliefs_decisions_and_markers_under_qmind(ros, small):
    process = launch(ros, "robot.launch.py", model=small.model)
    decisions = ros.collect(Decision, "/qmind/decision")
    markers = ros.collect(MarkerArray, "/qmind/markers")
    hand = Hand(ros, belief="/qmind/belief").connect()
    Reports(ros).wait_for("qmind/decision_node: decisions", "Listening")
    for start in range(100):
        hand.play(reach_left(start))
        ros.spin(0.2)
        if decisions and markers:
            break
    assert decisions[-1].intents == list(INTENTS)
    assert markers[-1].markers
    assert process.stop() == 0
    assert process.output.count("finished cleanly") == 3


def test_robot_launch_takes_a_namespace_and_a_parameter_file(ros, small):
    file = ros.folder / "mine.yaml"
    file.write_text("/**/belief_node:\n  ros__parameters:\n    autostart: no\n")
    launch(ros, "robot.launch.py", model=small.model, namespace="cell/one", params_file=file)
    assert ros.state("/cell/one/belief_node") == "unconfigured"
    assert ros.state("/cell/one/decision_node") == "active"


@pytest.mark.parametrize("block", ["/**", "/**/decision_node"])
def test_the_model_argument_wins_over_any_parameter_file(ros, small, block):
    file = ros.folder / "mine.yaml"
    blocks = {"/**": "tick_rate: 10", "/**/belief_node": 'model: ""', block: 'model: ""'}
    file.write_text("".join(f"{k}:\n  ros__parameters:\n    {v}\n" for k, v in blocks.items()))
    launch(ros, "robot.launch.py", model=small.model, params_file=file)
    assert [ros.state(f"/qmind/{node}_node") for node in ("belief", "decision")] == ["active"] * 2


def test_the_model_argument_wins_under_a_parents_set_parameter(ros, small):
    parent = ros.folder / "parent.launch.xml"
    parent.write_text(
        '<launch><set_parameter name="use_sim_time" value="false"/>'
        '<include file="$(find-pkg-share qmind_ros)/launch/robot.launch.py">'
        f'<arg name="model" value="{small.model}"/></include></launch>'
    )
    ros.run("ros2", "launch", "--noninteractive", parent)
    assert ros.state("/qmind/belief_node") == "active"


def test_train_launch_trains_and_ends(ros, small):
    out, pattern = ros.folder / "new.npz", small.task.with_name("*reaches*")
    process = launch(ros, "train.launch.py", bags=pattern, task=small.task, out=out)
    ros.wait_for(lambda: not process.running, seconds=300)
    assert load_model(out).task.intents == INTENTS


def test_replay_launch_ends_if_the_model_is_wrong(ros, small):
    process = launch(ros, "replay.launch.py", model="absent.npz", bag=small.bags[0])
    process.wait()
    assert "absent.npz" in process.output


@pytest.mark.skipif(not importlib.util.find_spec("ros2bag"), reason="rosbag2 is not installed")
def test_replay_launch_plays_the_bag_and_ends(ros, small):
    beliefs = ros.collect(Belief, "/qmind/belief")
    process = launch(ros, "replay.launch.py", model=small.model, bag=small.bags[0], rate=4)
    ros.wait_for(lambda: not process.running, seconds=120)
    assert sum(belief.episode_ended for belief in beliefs) >= 10
