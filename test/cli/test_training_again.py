"""`qmind train --from`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import INTENTS, reach, write_reaches

import qmind_ros
from qmind_ros.belief.fit.architecture import Architecture
from qmind_ros.belief.parameters import LIMITS

AGAIN = "--task task.yaml --from model.npz --out new.npz"


@given(st.sampled_from(LIMITS), st.booleans(), st.booleans(), st.integers(0, 99))
def test_a_member_gives_back_parameters_that_make_it_again(limit, is_linear, forgets, seed):
    shape = Architecture(3, 5, 2, limit, 2.0 if is_linear else None, 4 * (not is_linear), forgets)
    member = shape.member(np.random.default_rng(seed).normal(size=shape.size))
    theta = np.concatenate(
        [shape.blocks_of(member, 0.3).get(n, np.empty(0)).ravel() for n in shape.shapes]
    )
    for part, again in zip(member, shape.member(theta), strict=True):
        for name, array in vars(part).items():
            np.testing.assert_allclose(getattr(again, name), array, atol=1e-9)


def test_a_new_bag_teaches_a_habit_and_the_old_ones_are_not_forgotten(qmind, here, monkeypatch):
    monkeypatch.setattr("support.models.DIRECTIONS", np.array([[0, 0, 1], [0, 0, -1], [-1, 0, 0]]))
    for seed, name in enumerate(("habit", "habit_again"), 20):
        write_reaches(here / name, seed)
    result = qmind(f"train person_0 person_1 habit {AGAIN}")
    assert "12 episodes in 1 bag" in result.out, result.err
    old, new = map(qmind_ros.load, ("model.npz", "new.npz"))
    assert old.evaluate("habit_again").accuracy < 0.6 < 0.9 < new.evaluate("habit_again").accuracy
    assert new.evaluate("visitor").accuracy > 0.9 and new.intents == [*INTENTS]


def test_python_goes_on_to_the_same_model(qmind, here):
    qmind(f"train person_0 person_1 visitor {AGAIN}")
    bags = ["person_0", "person_1", "visitor"]
    ours, x = (
        qmind_ros.train(bags, "task.yaml", start_from="model.npz"),
        reach(np.random.default_rng(0), 0),
    )
    np.testing.assert_array_equal(ours.predict(x), qmind_ros.load("new.npz").predict(x))
    assert not np.array_equal(ours.predict(x), qmind_ros.load("model.npz").predict(x))


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("person_0 visitor", "old ones too"),
        ("person_0 person_1", "No labelled bag is new"),
        ("person_0 person_1 crowd", "doubled"),
        ("person_0 person_1 visitor --variant bayes", "the variant"),
    ],
)
def test_what_the_old_calibration_does_not_cover_is_refused(qmind, here, words, told):
    write_reaches(here / "crowd", 30, episodes=36)
    assert told in qmind(f"train {words} {AGAIN}").err
    assert not (here / "new.npz").exists()
