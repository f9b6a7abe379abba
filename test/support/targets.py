"""Targets, cues and reaches for tests. Times are seconds after START_NS."""

import functools

import numpy as np
from scipy.spatial.transform import Rotation
from support.bags import at, header, make, quaternion

from qmind_ros.decision.events import OPEN, Answer, Commitment, Question
from qmind_ros.model.task import parse_task
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.targets.framer import make_framer
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

TASK = """\
targets: {topic: /objects}
inputs:
  hand: {topic: /hand, cue: moves}
actions:
  assist: {right: 0, wrong: 1}
  ask: 0.2
"""
RATE = 20
TABLE = {3: (0.6, 0.35, 0.0), 5: (0.7, 0.0, 0.0), 8: (0.6, -0.35, 0.0)}
HOME = (0.1, 0.0, 0.1)
ADD, DELETE, DELETE_ALL, SPHERE, TEXT = 0, 2, 3, 2, 9


def bare_pose(position, orientation=None):
    point = make("geometry_msgs/Point", *map(float, position))
    return make("geometry_msgs/Pose", point, orientation or quaternion())


def vector(values):
    return make("geometry_msgs/Vector3", *map(float, values))


def place(seconds, position, frame="map", orientation=None):
    return make(
        "geometry_msgs/PoseStamped", header(seconds, frame), bare_pose(position, orientation)
    )


def ray(seconds, position, direction, frame="map"):
    """A pose whose x axis lies along `direction`."""
    x, y, z = direction
    turn = Rotation.from_euler("ZY", [np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y))]).as_quat()
    return place(seconds, position, frame, make("geometry_msgs/Quaternion", *turn.tolist()))


def twist(seconds, velocity, frame="map"):
    """With None for `frame`, one with no header."""
    bare = make("geometry_msgs/Twist", vector(velocity), vector((0, 0, 0)))
    return (
        bare if frame is None else make("geometry_msgs/TwistStamped", header(seconds, frame), bare)
    )


def pose_array(seconds, positions, frame="map"):
    return make("geometry_msgs/PoseArray", header(seconds, frame), [*map(bare_pose, positions)])


def marker(seconds, number, position=(0, 0, 0), ns="", action=ADD, kind=SPHERE, frame="map"):
    nothing = np.empty(0, np.uint8)
    return make(
        "visualization_msgs/Marker",
        *(header(seconds, frame), ns, number, kind, action, bare_pose(position)),
        *(vector((0.1, 0.1, 0.1)), make("std_msgs/ColorRGBA", 1.0, 1.0, 1.0, 1.0)),
        *(make("builtin_interfaces/Duration", 0, 0), False, [], [], ""),
        *(make("sensor_msgs/CompressedImage", header(None, ""), "", nothing), [], "", ""),
        *(make("visualization_msgs/MeshFile", "", nothing), False),
    )


def markers(*each):
    return make("visualization_msgs/MarkerArray", list(each))


def marker_array(seconds, targets, frame="map"):
    return markers(*(marker(seconds, number, xyz, frame=frame) for number, xyz in targets.items()))


def travel(start, goal, seconds=1.5):
    """The frames of a human reach."""
    s = np.linspace(0, 1, round(seconds * RATE))[:, None]
    return start + s**3 * (10 - 15 * s + 6 * s**2) * (np.array(goal) - start)


def stay(position, seconds):
    return np.tile(np.array(position, float), (round(seconds * RATE), 1))


def reach(goal, start=HOME):
    return np.concatenate([stay(start, 0.3), travel(start, goal), stay(goal, 0.3)])


def shaken(path, seed=0, noise=0.002):
    return path + np.random.default_rng(seed).normal(0, noise, np.shape(path))


def scene_messages(path, targets=TABLE, start=0.0):
    """(topic, seconds, message) for a hand. `targets` may be a function of the frame's number."""
    messages, last = [], None
    for frame, position in enumerate(path):
        seconds, now = start + frame / RATE, targets(frame) if callable(targets) else targets
        if now != last:
            messages.append(("/objects", seconds, marker_array(seconds, last := now)))
        messages.append(("/hand", seconds, place(seconds, position)))
    return messages


def play(model, messages, answer=None):
    """The estimates and the events that the nodes would give. `answer` takes each question."""
    framer = make_framer(model.task.sensing, model.layout)
    tracker, decider, estimates, events = Tracker(model), model.make_decider(), [], []
    batches = [framer.push(topic, message, at(seconds)) for topic, seconds, message in messages]
    for frame in (frame for batch in (*batches, framer.finish()) for frame in batch):
        estimates.append(estimate := tracker.update(frame))
        for event in decider.on_estimate(estimate, estimate.stamp_ns):
            events.append(event)
            if answer and isinstance(event, Question) and event.state == OPEN:
                decider.on_answer(Answer(0, event.id, "", answer(event)), estimate.stamp_ns)
    return estimates, events


def commitments(events):
    return [each for each in events if isinstance(each, Commitment) and not each.retracted]


def questions(events):
    return [each for each in events if isinstance(each, Question) and each.state == OPEN]


@functools.cache
def day_one(task=TASK):
    return train([], parse_task(task, "task"), TrainOptions(jobs=1)).model
