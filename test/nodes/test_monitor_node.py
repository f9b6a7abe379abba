import time
from pathlib import Path

import yaml
from qmind_ros.msg import Belief, Decision
from support.views import belief, decision
from visualization_msgs.msg import Marker, MarkerArray

from qmind_ros.nodes.monitor_node import OPTIONS


def texts(pictures):
    return {marker.text for marker in pictures[-1].markers} if pictures else set()


def test_the_monitor_draws_people_at_its_own_rate_and_deletes_those_who_left(ros):
    ros.start("monitor_node", "-r", "__ns:=/qmind", rate=5)
    pictures = ros.collect(MarkerArray, "/qmind/markers")
    beliefs = ros.publisher(Belief, "/qmind/belief")
    decisions = ros.publisher(Decision, "/qmind/decision")

    def publish():
        beliefs.publish(belief("7"))
        decisions.publish(decision("7", state="committed", committed_action="hand_over"))
        time.sleep(0.002)

    ros.wait_for(lambda: publish() or {"7", "COMMITTED", "hand_over"} <= texts(pictures))
    started, before = time.monotonic(), len(pictures)
    ros.wait_for(lambda: publish() or len(pictures) >= before + 10)
    assert time.monotonic() - started > 0.8  # ten pictures take 2 s, less any that were queued

    drawn = {(marker.ns, marker.id) for marker in pictures[-1].markers}
    beliefs.publish(belief("7", episode_ended=True))
    ros.wait_for(lambda: all(marker.action == Marker.DELETE for marker in pictures[-1].markers))
    assert {(marker.ns, marker.id) for marker in pictures[-1].markers} == drawn


def test_the_monitor_listens_only_while_someone_looks(ros):
    monitor = ros.start("monitor_node")
    beliefs = ros.publisher(Belief, "belief")
    ros.wait_for(lambda: ros.node.count_publishers("/markers"))
    ros.spin(1.0)
    assert beliefs.get_subscription_count() == 0
    for _ in range(2):
        viewer = ros.node.create_subscription(MarkerArray, "markers", lambda _: None, 1)
        ros.wait_for(beliefs.get_subscription_count)
        ros.node.destroy_subscription(viewer)
        ros.wait_for(lambda: not beliefs.get_subscription_count())
    assert monitor.stop() == 0


def test_a_missing_model_is_named(ros):
    monitor = ros.start("monitor_node", model="nowhere.npz")
    assert monitor.wait() == 1
    assert "nowhere.npz" in monitor.output


def test_the_rviz_layout_shows_the_monitors_topic_in_its_frame():
    layout = Path(__file__).parents[2] / "resource" / "qmind.rviz"
    manager = yaml.safe_load(layout.read_text())["Visualization Manager"]
    defaults = {option.name: option.default for option in OPTIONS}
    assert manager["Global Options"]["Fixed Frame"] == defaults["frame"]
    assert [d["Topic"]["Value"] for d in manager["Displays"] if "Topic" in d] == ["/qmind/markers"]


def test_the_monitor_follows_a_remapping_of_tf(ros):
    ros.start("monitor_node", "-r", "/tf:=/robot/tf")
    ros.publisher(Marker, "/robot/tf")  # the monitor only counts its publishers
    pictures, beliefs = ros.collect(MarkerArray, "markers"), ros.publisher(Belief, "belief")
    placed = belief("7", position=(1.0, 0.0, 0.0), position_frame="camera")

    def frames():
        beliefs.publish(placed)
        return {marker.header.frame_id for marker in pictures[-1].markers} if pictures else ()

    assert ros.wait_for(lambda: "camera" in frames(), seconds=20)
