"""Messages and small bags for tests. Times are seconds after START_NS."""

import math

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from qmind_ros.messages.definitions import own_definitions

START_NS = 1_700_000_000 * 10**9
STORE = get_typestore(Stores.ROS2_JAZZY)
for _name, _text in own_definitions().items():
    STORE.register(get_types_from_msg(_text, _name))


def at(seconds):
    return START_NS + round(seconds * 1e9)


def make(kind, *values, **fields):
    """A message of a type such as "geometry_msgs/Point"."""
    return STORE.types[kind.replace("/", "/msg/")](*values, **fields)


def header(seconds, frame="base_link"):
    """With None for `seconds`, a zero stamp."""
    stamp = divmod(0 if seconds is None else at(seconds), 10**9)
    return make("std_msgs/Header", make("builtin_interfaces/Time", *stamp), frame)


def quaternion(yaw=0.0, sign=1.0):
    return make(
        "geometry_msgs/Quaternion", 0.0, 0.0, sign * math.sin(yaw / 2), sign * math.cos(yaw / 2)
    )


def point(seconds, x, y=0.0, z=0.0):
    return make("geometry_msgs/PointStamped", header(seconds), make("geometry_msgs/Point", x, y, z))


def pose(seconds, x, y=0.0, z=0.0, orientation=None):
    place = make("geometry_msgs/Point", x, y, z)
    body = make("geometry_msgs/Pose", place, orientation or quaternion())
    return make("geometry_msgs/PoseStamped", header(seconds), body)


def joint_state(seconds, names, position=(), velocity=(), effort=()):
    arrays = (np.array(values, float) for values in (position, velocity, effort))
    return make("sensor_msgs/JointState", header(seconds), list(names), *arrays)


def float_array(values):
    layout = make("std_msgs/MultiArrayLayout", [], 0)
    return make("std_msgs/Float64MultiArray", layout, np.array(values, float))


def scan(seconds, ranges, range_min=0.1, range_max=10.0):
    beams, nothing = np.array(ranges, np.float32), np.empty(0, np.float32)
    angles = -1.0, 1.0, 2 / max(1, len(beams) - 1)
    limits = 0.0, 0.0, range_min, range_max
    return make("sensor_msgs/LaserScan", header(seconds), *angles, *limits, beams, nothing)


def transform(seconds, parent, child, x=0.0, y=0.0, z=0.0, orientation=None):
    shift = make("geometry_msgs/Vector3", x, y, z)
    body = make("geometry_msgs/Transform", shift, orientation or quaternion())
    return make("geometry_msgs/TransformStamped", header(seconds, parent), child, body)


def tf(*transforms):
    return make("tf2_msgs/TFMessage", list(transforms))


def label(seconds, intent, person=""):
    return make("qmind_ros/Label", header(seconds), person, intent)


def episode_end(seconds, person=""):
    return make("qmind_ros/EpisodeEnd", header(seconds), person)


def write_bag(path, messages, storage="mcap", compression=None, store=STORE):
    """Write (topic, seconds received, message) triples in the order given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(*compression)
    with writer:
        connections = {}
        for topic, seconds, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], at(seconds), store.serialize_cdr(message, kind))
    return path


def write_labels(bag, rows, columns="start,end,intent"):
    path = bag.with_name(f"{bag.name}.labels.csv")
    path.write_text("\n".join([columns, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path
