import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Answer, Commitment, Decision, Question
from qmind_ros.messages.definitions import own_definitions
from qmind_ros.messages.results import TOPICS, MessageMaker, read_estimate, read_event
from qmind_ros.nodes.runtime import MESSAGES, message_class

STAMP = 1_700_000_000_123_456_789
ESTIMATE = Estimate(STAMP, "4é", 3, 1.5, [0.25, 0.75], 0.1, 0.8, ("arm",), True, (1, 2, 3), "map")
EVENTS = [
    Decision(
        STAMP, "p", 1, "ask", ["go", "ask"], [3.0, 0.2], ["a", "b"], [0.5, 0.5], "asking", "?"
    ),
    Commitment(STAMP, "p", 2, 0.5, "go", True, False, "a", 0.9, 0.1, "sure"),
    Question(STAMP, 2**63, "p", 1, "ask", "Which?", ["a", "b"], 5.0),
    Answer(STAMP, 7, "", "a"),
]


@pytest.fixture(scope="module")
def store():
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in own_definitions().items():
        store.register(get_types_from_msg(text, name))
    return store


def make(maker, result):
    return maker.belief(result, ["a", "b"]) if isinstance(result, Estimate) else maker.event(result)


def read(kind, message):
    return read_estimate(message) if kind is Estimate else read_event(kind, message)


@pytest.mark.parametrize("result", [ESTIMATE, ESTIMATE._replace(position=None), *EVENTS])
def test_rclpy_and_rosbags_read_each_others_results(store, result):
    name = TOPICS[type(result)][1]
    from_node = serialize_message(make(MESSAGES, result))
    from_bag = store.serialize_cdr(make(MessageMaker(store.types.get, np.array), result), name)
    assert read(type(result), store.deserialize_cdr(from_node, name)) == result
    assert read(type(result), deserialize_message(bytes(from_bag), message_class(name))) == result


@pytest.mark.parametrize("number", [1, np.float32(1), np.int64(1), np.float64(1)])
def test_an_int_or_a_numpy_scalar_in_a_float_field_is_published(number):
    estimate = Estimate(np.int64(5), "", np.int64(2), number, np.array([number]), number, number)
    commitment = Commitment(5, "", np.int64(2), number, "go", np.True_, confidence=number)
    for result in (estimate._replace(position=(number,) * 3), commitment):
        message = make(MESSAGES, result)
        assert deserialize_message(serialize_message(message), type(message)).elapsed == 1.0
