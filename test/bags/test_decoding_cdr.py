import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.bags import STORE, header, joint_state

from qmind_ros.bags.message_types import deserialiser
from qmind_ros.bags.reader import Bag
from qmind_ros.messages.definitions import own_definitions

KINDS = [
    "bool",
    "byte",
    "char",
    "uint8",
    "int16",
    "uint32",
    "int64",
    "float32",
    "float64",
    "string",
]


def fields(kinds):
    return st.lists(
        st.tuples(st.sampled_from(kinds), st.sampled_from(["", "", "[]", "[3]"])),
        min_size=1,
        max_size=6,
    )


def encode(members, inner, data, draw):
    """CDR, written plainly from its specification."""

    def put(code, value):
        data.extend(bytes(-len(data) % struct.calcsize(code)) + struct.pack(f"<{code}", value))

    for kind, shape in members:
        count = {"": 1, "[3]": 3}.get(shape) or draw(st.integers(0, 2))
        if shape == "[]":
            put("I", count)
        for _ in range(count):
            if kind == "Inner":
                encode(inner, None, data, draw)
            elif kind == "string":
                text = draw(st.text("aé", max_size=5)).encode() + b"\0"
                put("I", len(text))
                data.extend(text)
            else:
                put("?bBBhIqfd"[KINDS.index(kind)], len(data) % 100)


@given(fields([*KINDS, "Inner", "Inner"]), fields(KINDS), st.data())
def test_any_type_is_read_as_rosbags_reads_it(outer, inner, choices):
    store = get_typestore(Stores.EMPTY)
    for name, members in (("Inner", inner), ("Outer", outer)):
        text = "\n".join(f"{kind}{shape} f{i}" for i, (kind, shape) in enumerate(members))
        store.register(get_types_from_msg(text, f"some/msg/{name}"))
    read = deserialiser(store, "some/msg/Outer")
    for _ in range(2):
        encode(outer, inner, body := bytearray(), choices.draw)
        data = b"\0\1\0\0" + body
        assert repr(read(data)) == repr(store.deserialize_cdr(data, "some/msg/Outer"))


def test_big_endian_message_is_read_and_a_short_or_long_one_refused():
    message = joint_state(1, ["elbow", "wrist"], [1, 2])
    read = deserialiser(STORE, message.__msgtype__)
    big = STORE.serialize_cdr(message, message.__msgtype__, little_endian=False)
    assert repr(read(bytes(big))) == repr(message)
    data = bytes(STORE.serialize_cdr(message, message.__msgtype__))
    # rclpy's serialize_message leaves eight spare bytes after this message's two empty arrays.
    assert repr(read(data + bytes(8))) == repr(message)
    for wrong in [data + bytes(40), *(data[:size] for size in range(4, len(data)))]:
        with pytest.raises((ValueError, struct.error, SerdeError)):
            read(wrong)


def test_every_common_type_is_read_as_rosbags_reads_it(real_data):
    with Bag(real_data / "bags" / "field" / "all_types") as bag:
        pairs = zip(bag.messages(bag.topics), bag.serialized(bag.topics), strict=True)
        for (topic, _, message), (_, _, data) in pairs:
            assert repr(message) == repr(
                bag.typestore(topic).deserialize_cdr(data, message.__msgtype__)
            )


def test_a_message_of_ours_from_before_it_gained_fields_is_read():
    name, old = "qmind_ros/msg/Question", get_typestore(Stores.ROS2_JAZZY)
    old.register(get_types_from_msg(own_definitions()[name].partition("geometry_msgs")[0], name))
    question = old.types[name](header(1), 7, "p", 1, "ask", "?", ["a"], 5.0, "answered", "a")
    read = deserialiser(STORE, name, may_lack_fields=True)(bytes(old.serialize_cdr(question, name)))
    assert (read.id, read.answer, read.option_poses) == (7, "a", [])
