"""A person on TF at 100 Hz, through a static transform, and the robot's own arm at 5 Hz."""

import itertools

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from qmind_ros.msg import Belief
from support import bags
from support.interfaces import provide
from support.live import Reports, point
from support.models import DIRECTIONS, INTENTS, TASK

from qmind_ros.model.storage import save_model
from qmind_ros.model.task import parse_task
from qmind_ros.nodes.diagnostics import WARN
from qmind_ros.nodes.runtime import LATCHED, message_class
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

INPUTS = """\
  face: {tf: [base_link, "face_{person}"], fields: [position]}
  arm: {topic: /arm, fields: [point.x]}"""
MOUNT = bags.tf(bags.transform(0, "base_link", "camera", z=1.5))


def face(seconds, person, position):
    return bags.tf(bags.transform(seconds, "camera", f"face_{person}", *position))


def serialized(message):
    return bytes(bags.STORE.serialize_cdr(message, message.__msgtype__))


@pytest.fixture
def model(tmp_path):
    random, messages, labels = np.random.default_rng(0), [("/tf_static", 0, MOUNT)], []
    for episode, step in itertools.product(range(9), range(100)):
        seconds, intent = 3 * episode + step / 100, episode % 3
        position = DIRECTIONS[intent] * step / 100 + random.normal(0, 0.1, 3)
        messages.append(("/tf", seconds, face(seconds, "a", position)))
        if step % 20 == 0:
            messages.append(("/arm", seconds, bags.point(seconds, random.normal())))
        if step == 0:
            labels.append((seconds, seconds + 1, INTENTS[intent]))
    bags.write_labels(bag := bags.write_bag(tmp_path / "bag", messages), labels)
    task = parse_task(TASK.replace("  hand: {topic: /hand, fields: [point]}", INPUTS), "task")
    training = train([bag], task, TrainOptions(variant="raw-bayes", jobs=1))
    save_model(training.model, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_output_goes_on_when_one_input_dies_and_the_dead_one_is_named(ros, model):
    environment, kind = provide("tf2_msgs"), message_class("tf2_msgs/msg/TFMessage")
    ros.publisher(kind, "/tf_static", LATCHED).publish(serialized(MOUNT))
    ros.start("belief_node", environment=environment, model=model)
    tf, arm = ros.publisher(kind, "/tf"), ros.publisher(PointStamped, "/arm")
    beliefs, reports, steps = ros.collect(Belief, "belief"), Reports(ros), itertools.count()
    ros.wait_for(lambda: tf.get_subscription_count() and arm.get_subscription_count())
    ros.wait_for_publisher("belief")

    random = np.random.default_rng(0)

    def step(arm_is_alive):
        seconds = (count := next(steps)) / 100
        if arm_is_alive and count % 20 == 0:
            arm.publish(point(seconds))
        tf.publish(serialized(face(seconds, "7f3", (*random.normal([0, 0.5], 0.01), 0.0))))

    ros.wait_for(lambda: step(arm_is_alive=True) or len(beliefs) > 10)
    assert (beliefs[-1].person, beliefs[-1].missing_inputs) == ("7f3", [])
    assert beliefs[-1].position.z == 1.5
    status = reports.wait_for("input arm", "/arm is silent", lambda: step(arm_is_alive=False))
    assert status.level == WARN
    ros.wait_for(lambda: step(arm_is_alive=False) or beliefs[-1].missing_inputs == ["arm"])
    assert sum(beliefs[-1].probabilities) == pytest.approx(1)
