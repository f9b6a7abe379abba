"""Draws each person's belief and decision for rviz."""

import math
from pathlib import Path

from rclpy.node import Node
from rclpy.qos import QoSProfile
from visualization_msgs.msg import MarkerArray

from qmind_ros.nodes.board_feed import BoardFeed
from qmind_ros.nodes.parameters import SHOW_OVERRIDES, Option, Parameters
from qmind_ros.nodes.runtime import advertise, run_node, wall_timer
from qmind_ros.sensing.layout import TF_TOPICS
from qmind_ros.views.markers import Painter
from qmind_ros.views.panels import DEFAULT_EPISODE_GAP, Board

OPTIONS = (
    Option("model", "", "The model file, whose episode_gap says how long a silent person stays."),
    Option("frame", "base_link", "The frame of panels that stand at a fixed place."),
    Option("rate", 10.0, "Pictures a second, at most.", (0.5, 60.0)),
    Option("panel_width", 0.8, "The width of a panel, in metres.", (0.05, 100.0)),
    Option("panel_yaw", 0.0, "Panels read when seen along this heading, in degrees.", (-360, 360)),
)
_AUDIENCE_CHECK_SECONDS = 0.5


class MonitorNode(Node):
    """While nobody subscribes to `markers`, it neither listens nor draws."""

    def __init__(self) -> None:
        super().__init__("monitor_node", **SHOW_OVERRIDES)
        parameters = Parameters(self, OPTIONS)
        self._feed = BoardFeed(self, Board(_episode_gap(parameters["model"])))
        yaw = math.radians(parameters["panel_yaw"])
        self._painter = Painter(parameters["frame"], parameters["panel_width"], yaw)
        self._markers = advertise(self, MarkerArray, "markers", QoSProfile(depth=5))
        self._has_tf = False
        self._drawing = wall_timer(self, 1 / parameters["rate"], self._draw)
        self._drawing.cancel()
        wall_timer(self, _AUDIENCE_CHECK_SECONDS, self._follow_audience)

    def _follow_audience(self) -> None:
        if self._markers.get_subscription_count():
            self._has_tf = any(self.count_publishers(self.resolve_topic_name(t)) for t in TF_TOPICS)
            if not self._feed.listening:
                self._feed.start()
                self._drawing.reset()
        elif self._feed.listening:
            self._feed.stop()
            self._drawing.cancel()

    def _draw(self) -> None:
        picture = self._painter.paint(self._feed.panels(), self._has_tf)
        if picture.markers:
            self._markers.publish(picture)


def _episode_gap(model: str) -> float:
    if not model:
        return DEFAULT_EPISODE_GAP
    from qmind_ros.model.storage import load_model

    return load_model(Path(model)).task.sensing.episode_gap


def main() -> int:
    return run_node(MonitorNode)
