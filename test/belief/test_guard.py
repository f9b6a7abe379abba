from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qmind_ros.belief.fit.limits import fit_guard
from qmind_ros.belief.guard import RunningGuard
from qmind_ros.belief.kernels.trust import FROZEN, PARTLY_FROZEN, TRUSTED, UNFAMILIAR, ZEROS
from qmind_ros.belief.sequences import bounds_of, first_frames

seeds = st.integers(0, 2**32 - 1)
OWNERS, FRAMES = np.array([0, 0, 0, 1]), 60  # a hand and a button


def episode(random):
    hand = 1 + 0.02 * random.normal(size=(FRAMES, 3)).cumsum(axis=0)
    return np.c_[hand, np.arange(FRAMES) > random.integers(2 * FRAMES)]


def guard_of(episodes):
    guard = fit_guard(np.vstack(episodes), bounds_of([*map(len, episodes)]), OWNERS, 20.0)
    encoder = SimpleNamespace(input_of_value=OWNERS, inputs=2, rate=20.0)
    return lambda x: RunningGuard(guard, encoder.input_of_value, encoder.rate).advance(
        x, first_frames(bounds_of([len(x)]))
    )


def trained(seed):
    random = np.random.default_rng(seed)
    return guard_of([episode(random) for _ in range(30)]), episode(random), random


@given(seeds, st.floats(0, 0.5), st.integers(0, 3))
def test_a_guard_takes_nothing_out_of_its_own_training_data(seed, holes, decimals):
    random = np.random.default_rng(seed)
    episodes = [episode(random).round(decimals) for _ in range(5)]
    for each in episodes:
        each[random.random(each.shape) < holes] = np.nan
    check = guard_of(episodes)
    for each in episodes:
        np.testing.assert_equal(check(each).values, each)


@given(seeds)
def test_a_new_episode_is_trusted_from_its_third_frame(seed):
    check, values, _ = trained(seed)
    assert check(values).blocks.tolist() == [True] * 2 + [False] * (FRAMES - 2)


@given(seeds, st.sampled_from(["unit", "noise"]))
def test_a_wild_input_is_unfamiliar_and_never_lets_the_robot_move(seed, fault):
    check, values, random = trained(seed)
    values[:, :3] += 999 * values[:, :3] if fault == "unit" else 3 * random.normal(size=(FRAMES, 3))
    guarded = check(values)
    assert guarded.blocks.all()
    assert (guarded.verdicts[5:, 0] == UNFAMILIAR).all()
    assert guarded.familiarity[-1] < 0.2


@pytest.mark.parametrize("gap", [np.nan, 0.0])
def test_a_wild_input_does_not_clear_itself_by_dropping_out(gap):
    check, values, _ = trained(0)
    values[:10, :3], values[10:, :3] = 1000 * values[:10, :3], gap
    assert check(values).blocks.all()


@pytest.mark.parametrize(("held", "verdict"), [(1.0, FROZEN), (0.0, ZEROS)])
@pytest.mark.parametrize("start", [0, 20])
def test_a_sensor_that_stops_is_missing_and_a_button_at_rest_is_not(held, verdict, start):
    check, values, _ = trained(0)
    values[start:, :3], values[:, 3] = held * values[start, :3], 0.0
    guarded = check(values)
    assert guarded.verdicts[-1].tolist() == [verdict, TRUSTED]
    np.testing.assert_equal(guarded.values[-1], [np.nan] * 3 + [0.0])
    # Until it is taken out, it holds the robot back.
    assert (guarded.blocks | np.isnan(guarded.values[:, 0]))[start + 1 :].all()


def test_a_sensor_that_comes_back_frozen_holds_the_robot_back():
    check, values, _ = trained(0)
    values[20:25, :3], values[25:30, :3], values[30:, :3] = values[19, :3], np.nan, values[30, :3]
    guarded = check(values)
    assert (guarded.blocks | np.isnan(guarded.values[:, 0]))[20:].all()


def test_one_frozen_value_is_missing_and_the_others_count():
    check, values, _ = trained(0)
    values[:, 1] = 1.0
    guarded = check(values)
    assert (guarded.verdicts[-1, 0], guarded.culprits[-1, 0]) == (PARTLY_FROZEN, 1)
    assert np.isnan(guarded.values[-1]).tolist() == [False, True, False, False]


def test_an_input_is_trusted_again_once_it_has_been_sound_for_a_while():
    check, values, _ = trained(0)
    values[5:15, 0] = 1e6
    assert check(values).blocks[[16, -1]].tolist() == [True, False]
