"""Messages shaped like those of skeleton trackers, and a scene whose intent turns every 4 s."""

import numpy as np
from rosbags.typesys import get_types_from_msg
from support.bags import STORE, header, make, quaternion
from support.sensing import times

for _name, _text in {
    "lab_msgs/msg/Body": "int16 track_id\nstring side\nfloat32[3] position",
    "lab_msgs/msg/Bodies": "std_msgs/Header header\nBody[] bodies",
}.items():
    STORE.register(get_types_from_msg(_text, _name))

TURNS = [(t, t + 4, ("give", "take")[t // 4 % 2]) for t in range(0, 24, 4)]


def side(t):
    return 1.0 if t // 4 % 2 else -1.0


def scene(topic, message_at, rate=10):
    return [(topic, t, message_at(t)) for t in times(0, 24, rate)]


def bodies(t, *listed):
    """Each is an id, a side and an x."""
    own = [make("lab_msgs/Body", n, which, np.float32([x, 0, 1])) for n, which, x in listed]
    return make("lab_msgs/Bodies", header(t), own)


def changing_places(t):
    return bodies(t, *[(7, "Left", side(t)), (12, "Right", 9.0)][:: 1 if t % 2 < 1 else -1])


def joy(t, x):
    return make("sensor_msgs/Joy", header(t), np.float32([x, 0]), np.int32([]))


def imu(t, is_lost):
    vector, known = make("geometry_msgs/Vector3", 1.0, 2.0, 3.0), np.zeros(9)
    first = np.append(-1.0 * is_lost, np.zeros(8))
    return make("sensor_msgs/Imu", header(t), quaternion(), known, vector, first, vector, known)
