import importlib

import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from support.bags import STORE

from qmind_ros.errors import QmindError
from qmind_ros.nodes.decoding import decoder


@pytest.mark.parametrize("package", ["std_msgs", "geometry_msgs", "sensor_msgs", "nav_msgs"])
def test_every_standard_type_is_read(package):
    installed = vars(importlib.import_module(f"{package}.msg"))
    names = [name for name in installed if f"{package}/msg/{name}" in STORE.types]
    assert len(names) >= 5
    for name in names:
        type_name, message = f"{package}/msg/{name}", installed[name]()
        decoded = decoder(type_name)(serialize_message(message))
        content = bytes(STORE.serialize_cdr(decoded, type_name))
        assert deserialize_message(content, type(message)) == message


def test_either_byte_order_is_read_and_garbage_is_not():
    name = "sensor_msgs/msg/JointState"
    content = serialize_message(JointState(name=["élbow"], position=[1.5]))
    swapped = STORE.serialize_cdr(decoder(name)(content), name, little_endian=False)
    for each in (content, bytes(swapped)):
        message = decoder(name)(each)
        assert (message.name, message.position.tolist()) == (["élbow"], [1.5])
    for garbage in (b"", content[:30], content.replace("é".encode(), b"\xff\xff")):
        assert decoder(name)(garbage) is None


def test_a_type_that_is_not_installed_is_named():
    with pytest.raises(QmindError, match=r"my_msgs/msg/Grip is not installed\. Install my_msgs"):
        decoder("my_msgs/msg/Grip")
