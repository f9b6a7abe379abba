import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from qmind_ros.belief.estimate import Estimate
from qmind_ros.decision.events import Answer, Commitment, Decision, Outcome, Question
from qmind_ros.messages.definitions import own_definitions
from qmind_ros.messages.results import TOPICS, MessageMaker, read_estimate, read_event
from qmind_ros.nodes.runtime import MESSAGES, message_class

STAMP = 1_700_000_000_123_456_789
ESTIMATE = Estimate(STAMP, "4é", 3, 1.5, [0.25, 0.75], 0.1, 0.8, ("arm",), True, (1, 2, 3), "map")
EVENTS = [
    Decision(
        STAMP, "p", 1, "ask", ["go", "ask"], [3.0, 0.2], ["a", "b"], [0.5, 0.5], "asking", "?"
    ),
    Commitment(STAMP, "p", 2, 0.5, "go", True, False, "a", 0.9, 0.1, "sure", 2**52),
    Outcome(STAMP, "p", 2, "a", True),
    Question(STAMP, 2**63, "p", 1, "ask", "Which?", ["a", "b"], 5.0),
    Answer(STAMP, 7, "", "a"),
]


@pytest.fixture(scope="module")
def store():
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in own_definitions().items():
        store.register(get_types_from_msg(text, name))
    return store


def read(kind, message):
    return read_estimate(message) if kind is Estimate else read_event(kind, message)


@pytest.mark.parametrize("result", [ESTIMATE, ESTIMATE._replace(position=None), *EVENTS])
def test_rclpy_and_rosbags_read_each_others_results(store, result):
    name = TOPICS[type(result)][1]
    if isinstance(result, Estimate):
        from_node = serialize_message(MESSAGES.belief(result, "ab"))
        from_bag = store.serialize_cdr(
            MessageMaker(store.types.get, np.array).belief(result, "ab"), name
        )
    else:
        from_node = serialize_message(MESSAGES.event(result))
        from_bag = store.serialize_cdr(MessageMaker(store.types.get, np.array).event(result), name)
    assert read(type(result), store.deserialize_cdr(from_node, name)) == result
    assert read(type(result), deserialize_message(bytes(from_bag), message_class(name))) == result


@pytest.mark.parametrize("number", [1, np.float32(1), np.int64(1), np.float64(1)])
def test_an_int_or_a_numpy_scalar_in_a_float_field_is_published(number):
    estimate = Estimate(np.int64(5), "", np.int64(2), number, np.array([number]), number, number)
    commitment = Commitment(5, "", np.int64(2), number, "go", np.True_, confidence=number)
    message = MESSAGES.event(commitment)
    assert deserialize_message(serialize_message(message), type(message)).elapsed == 1.0
    packed = serialize_message(MESSAGES.belief(estimate._replace(position=(number,) * 3), ("a",)))
    belief = deserialize_message(packed, message_class("qmind_ros/msg/Belief"))
    assert belief.elapsed == belief.position.z == 1.0


names = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=9)
numbers = st.floats(allow_nan=False)
stamps, episodes = st.integers(0, 2**31 * 10**9 - 1), st.integers(0, 2**32 - 1)
tables = st.dictionaries(names, numbers, min_size=1, max_size=5)


@given(st.data(), tables)
def test_any_belief_comes_back_whole_from_its_message(data, table):
    fields = [stamps, names, episodes, numbers, st.just([*table.values()]), numbers, numbers]
    fields += [st.lists(names, max_size=3).map(tuple), st.booleans()]
    fields += [st.none() | st.tuples(numbers, numbers, numbers), names]
    fields += [st.booleans(), st.booleans(), fields[7], numbers, st.booleans()]
    estimate = Estimate(*map(data.draw, fields))
    message = MESSAGES.belief(estimate, table)
    assert read_estimate(deserialize_message(serialize_message(message), type(message))) == estimate


@given(stamps, episodes, tables, tables, st.lists(names, min_size=6, max_size=6))
def test_any_decision_comes_back_whole_from_its_message(stamp, episode, costs, table, texts):
    columns = [*costs], [*costs.values()], [*table], [*table.values()]
    decision = Decision(stamp, texts[0], episode, texts[1], *columns, *texts[2:])
    message = MESSAGES.event(decision)
    again = deserialize_message(serialize_message(message), type(message))
    assert read_event(Decision, again) == decision
