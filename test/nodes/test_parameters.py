import pytest
from hypothesis import given
from hypothesis import strategies as st

from qmind_ros.errors import QmindError
from qmind_ros.nodes.parameters import Option

RATE = Option("rate", 1.0, "", limits=(0.0, 100.0))
DEPTH = Option("depth", 1, "", limits=(1, 5000))
FLAG = Option("flag", True, "")
MODE = Option("mode", "auto", "", choices=("auto", "reliable"))
PATH = Option("path", "", "")
BAGS = Option("bags", [""], "")


@pytest.mark.parametrize(
    ("option", "written", "meant"),
    [
        (RATE, 10, 10.0),
        (RATE, "1e-3", 0.001),
        (DEPTH, 10.0, 10),
        (DEPTH, "1e3", 1000),
        (FLAG, "yes", True),
        (FLAG, "No", False),
        (FLAG, 0, False),
        (MODE, "RELIABLE", "reliable"),
        (PATH, 2024, "2024"),
        (BAGS, "one", ["one"]),
        (BAGS, [""], []),
    ],
)
def test_a_value_is_taken_as_the_user_meant(option, written, meant):
    value = option.read(written)
    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("option", "written", "remedy"),
    [
        (RATE, 101, "from 0 to 100"),
        (RATE, "fast", "from 0 to 100"),
        (RATE, float("nan"), "from 0 to 100"),
        (RATE, True, "from 0 to 100"),
        (DEPTH, 1.5, "whole number"),
        (FLAG, "maybe", "true or false"),
        (MODE, "relyable", "Did you mean 'reliable'"),
        (PATH, None, "Give text"),
    ],
)
def test_a_bad_value_is_refused_with_the_remedy(option, written, remedy):
    with pytest.raises(QmindError, match=f"'{option.name}'.*{remedy}"):
        option.read(written)


@given(st.text() | st.floats() | st.integers() | st.lists(st.integers()))
def test_a_number_is_in_range_or_refused(written):
    try:
        assert 0 <= RATE.read(written) <= 100
    except QmindError as error:
        assert "'rate'" in str(error)
