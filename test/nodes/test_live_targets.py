"""Targets through the real nodes, with a model that has never seen a message."""

import re

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, TransformStamped
from qmind_ros.action import ReadIntent
from qmind_ros.msg import ActiveCommitments, Answer, Belief, Commitment, Decision, Question
from rclpy.action import ActionClient
from support.bags import at
from support.interfaces import provide
from support.live import Reports, SimulatedTime
from support.targets import RATE, TABLE, TASK, day_one, reach, shaken, stay
from visualization_msgs.msg import MarkerArray

from qmind_ros.model.storage import save_model
from qmind_ros.nodes.runtime import LATCHED, MESSAGES

PLACES = list(TABLE.values())


def as_point(position):
    return Point(**dict(zip("xyz", map(float, position), strict=True)))


class Table:
    """Its first list is latched, and is published before the nodes start."""

    def __init__(self, ros, places, task=TASK, environment=None):
        self._ros, self.seconds, model = ros, 0.0, ros.folder / "model.npz"
        save_model(day_one(task), model)
        self._objects = ros.publisher(PoseArray, "/objects", LATCHED)
        self.show(places)
        for node in ("belief_node", "decision_node"):
            ros.start(node, model=model, use_sim_time=True, environment=environment)
        self.beliefs, self.decisions = (
            ros.collect(Belief, "belief"),
            ros.collect(Decision, "decision"),
        )
        self.questions = ros.collect(Question, "question")
        self.commitments = ros.collect(Commitment, "commitment", LATCHED)
        self.active = ros.collect(ActiveCommitments, "active", LATCHED)
        self._hand, self.answers = (
            ros.publisher(PointStamped, "/hand"),
            ros.publisher(Answer, "answer"),
        )
        self._clock, self.reports = SimulatedTime(ros), Reports(ros)
        ros.wait_for(
            lambda: self._hand.get_subscription_count() and self.answers.get_subscription_count()
        )
        for topic in ("belief", "decision"):
            ros.wait_for_publisher(topic)
        self.reports.wait_for("decisions", "Listening", lambda: self._clock.set(0))
        self.reports.wait_for("targets", f"{len(places)} are present")

    def show(self, places):
        poses = [Pose(position=as_point(each)) for each in places]
        self._objects.publish(
            PoseArray(header=MESSAGES.header(at(self.seconds), "map"), poses=poses)
        )
        self._ros.spin(0.1)

    def move(self, path, frame="map"):
        for position in shaken(path, round(self.seconds * RATE)):
            header = MESSAGES.header(at(self.seconds), frame)
            self._clock.set(self.seconds)
            self._hand.publish(PointStamped(header=header, point=as_point(position)))
            self._ros.wait_for(
                lambda h=header: any(d.header.stamp == h.stamp for d in self.decisions[-3:])
            )
            self.seconds += 1 / RATE


def test_a_reach_is_read_drawn_and_dropped_when_its_target_vanishes(ros):
    ros.start("monitor_node", use_sim_time=True)
    pictures, table = ros.collect(MarkerArray, "markers"), Table(ros, PLACES)
    client = ActionClient(ros.node, ReadIntent, "read_intent")
    ros.wait_for(client.server_is_ready)
    ros.wait_for(lambda: ros.node.count_subscribers("decision") == 2)
    accepted = client.send_goal_async(ReadIntent.Goal())
    ros.wait_for(accepted.done)
    result = accepted.result().get_result_async()

    table.move(reach(PLACES[2]))
    ros.wait_for(result.done)
    commitment = result.result().result.commitment
    assert (commitment.target, commitment.target_pose.header.frame_id) == ("2", "map")
    assert commitment.target_pose.pose.position == as_point(PLACES[2])
    assert table.beliefs[-1].intents == ["0", "1", "2", "none"]

    def words():
        return [m for m in (pictures[-1].markers if pictures else ()) if m.ns == "target text"]

    ros.wait_for(lambda: any(re.fullmatch(r"2 (9.|100)%", m.text) for m in words()))
    assert [(m.pose.position.x, m.pose.position.y) for m in words()] == [
        each[:2] for each in PLACES
    ]

    table.show(PLACES[1::-1])
    table.move(stay(PLACES[2], 0.5))
    assert table.beliefs[-1].intents == ["0", "1", "none"]
    assert [(each.target, each.retracted) for each in table.commitments] == [
        ("2", False),
        ("2", True),
    ]


def test_a_question_has_poses_and_arriving_confirms_its_answer(ros):
    twins = [(0.7, 0.004, 0.0), (0.7, -0.004, 0.0)]
    table = Table(ros, twins, TASK + "arrive: 0.02\n")
    table.move(reach((0.66, 0.0, 0.0)))
    while not table.questions:
        assert table.seconds < 8
        table.move(stay((0.66, 0.0, 0.0), 0.05))
    question = table.questions[0]
    offered = {
        o: pose.position.y for o, pose in zip(question.options, question.option_poses, strict=False)
    }
    assert (offered, question.header.frame_id) == ({"0": 0.004, "1": -0.004}, "map")
    table.answers.publish(Answer(id=question.id, option="1"))
    ros.spin(0.2)
    table.move(np.linspace((0.66, -0.01, 0), (0.7, -0.015, 0), 10))
    (ended,) = ros.wait_for(lambda: table.active[-1].ended)
    assert (ended.commitment.target, ended.how) == ("1", "confirmed")
    assert [each.arrived for each in table.beliefs if each.episode_ended] == ["1"]


def test_faults_are_named_and_move_nothing_until_they_are_mended(ros):
    environment = provide("tf2_msgs")
    from tf2_msgs.msg import TFMessage

    table = Table(ros, PLACES, environment=environment)
    table.move(reach(PLACES[0]), "camera")
    assert table.decisions[-1].state == "unfamiliar"
    assert "TF does not join 'camera' to 'map'" in table.decisions[-1].reason
    table.show([(i, 0, 0) for i in range(65)])
    table.reports.wait_for("targets", "more than 64")
    assert not table.commitments

    link = TransformStamped(header=MESSAGES.header(0, "map"), child_frame_id="camera")
    link.transform.translation.y = -0.35
    static = ros.publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(TFMessage(transforms=[link]))
    ros.wait_for(static.get_subscription_count)
    table.show(PLACES)
    table.move(reach(PLACES[0]), "camera")
    assert table.beliefs[-1].position.y == pytest.approx(0.0, abs=0.01)
    assert [each.target for each in table.commitments] == ["1"]
