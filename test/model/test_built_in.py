"""What the built-in model makes of simple scenes, from messages to commitments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.targets import (
    HOME,
    RATE,
    TABLE,
    TASK,
    commitments,
    day_one,
    marker_array,
    place,
    play,
    questions,
    ray,
    reach,
    scene_messages,
    shaken,
    stay,
    travel,
    twist,
)

from qmind_ros.belief.kernels import geometry, pairs
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.decision.events import UNFAMILIAR, Commitment, Decision

HAND = "  hand: {topic: /hand, cue: moves}\n"
GAZE = "  gaze: {topic: /gaze, cue: points}\n"
STICK = "  stick: {topic: /stick, cue: steers}\n"
EYES = np.array([-0.1, 0.0, 0.5])


def wanted(events):
    return [each.target for each in commitments(events)]


def all_cues(path, targets, turn=np.eye(3), shift=0.0, unit=1.0, frame="map"):  # noqa: B008
    """A hand, eyes that look at where it ends, and a stick that steers it."""

    def seen(point):
        return unit * (turn @ point + shift)

    messages = [("/objects", 0, marker_array(0, {k: seen(v) for k, v in targets.items()}, frame))]
    looks = shaken(np.tile(path[-1] - EYES, (len(path), 1)), noise=0.01)
    for t, (position, step) in enumerate(zip(path, np.gradient(path, axis=0), strict=True)):
        seconds = t / RATE
        messages += [
            ("/hand", seconds, place(seconds, seen(position), frame)),
            ("/gaze", seconds, ray(seconds, seen(EYES), turn @ looks[t], frame)),
            ("/stick", seconds, twist(seconds, unit * turn @ step, frame)),
        ]
    return messages


@settings(max_examples=15)
@given(
    st.permutations([3, 50, 700]),
    st.floats(-3.2, 3.2),
    st.lists(st.floats(-100, 100), min_size=3, max_size=3),
    st.sampled_from([1e-3, 1.0, 39.37, 1e3]),
)
def test_order_ids_a_shift_a_turn_and_the_unit_alter_nothing(ids, yaw, shift, unit):
    model, path = day_one(TASK.replace(HAND, HAND + GAZE + STICK)), shaken(reach(TABLE[8]))
    renamed = dict(sorted(zip(ids, TABLE.values(), strict=True), reverse=True))
    turn = Rotation.from_euler("z", yaw).as_matrix()
    plain, _ = play(model, all_cues(path, TABLE))
    changed, _ = play(model, all_cues(path, renamed, turn, np.array(shift), unit))
    for one, other in zip(plain, changed, strict=True):
        order = [*(other.targets.ids.index(str(each)) for each in ids), -1]
        assert np.allclose(one.probabilities, np.array(other.probabilities)[order], atol=1e-6)
        assert one.coherence == pytest.approx(other.coherence, abs=1e-6)
    assert max(each.coherence for each in plain) > 1e-3


def test_an_optical_frame_gives_the_same_belief_as_an_upright_one():
    path, to_optical = shaken(reach(TABLE[3])), np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
    upright, _ = play(day_one(), all_cues(path, TABLE))
    optical, _ = play(day_one(), all_cues(path, TABLE, to_optical, frame="camera_optical_frame"))
    assert np.allclose([e.probabilities for e in upright], [e.probabilities for e in optical])


@pytest.mark.parametrize("inputs", [HAND, HAND + GAZE, HAND + STICK, HAND + GAZE + STICK])
@pytest.mark.parametrize("target", TABLE)
def test_a_reach_gets_its_commitment_on_the_way(inputs, target):
    _, events = play(
        day_one(TASK.replace(HAND, inputs)), all_cues(shaken(reach(TABLE[target])), TABLE)
    )
    (commitment,) = commitments(events)
    assert (commitment.action, commitment.target) == ("assist", str(target))
    assert commitment.target_pose.pose[:3] == TABLE[target]
    assert commitment.elapsed < 1.5


@pytest.mark.parametrize("inputs", [GAZE, STICK])
def test_a_ray_or_a_stick_alone_tells_the_target(inputs):
    path = travel(np.zeros(3), np.array(TABLE[3]), 4.0)
    estimates, events = play(day_one(TASK.replace(HAND, inputs)), all_cues(path, TABLE))
    assert np.argmax(estimates[-30].probabilities) == 0
    assert set(wanted(events)) <= {"3"}


def test_either_of_two_hands_may_reach_while_the_other_rests_by_another_target():
    model = day_one(TASK.replace(HAND, HAND + HAND.replace("hand", "other")))
    moving = scene_messages(shaken(reach(TABLE[3])))
    still = scene_messages(shaken(stay((0.55, -0.3, 0.0), 2.1), seed=1))[1:]
    for reaching, resting in (("/hand", "/other"), ("/other", "/hand")):
        messages = [moving[0], *((reaching, *m[1:]) for m in moving[1:])]
        messages += [(resting, *m[1:]) for m in still]
        assert wanted(play(model, sorted(messages, key=lambda m: m[1]))[1]) == ["3"]


def test_each_person_has_a_belief_of_their_own():
    model, messages = day_one(TASK.replace("/hand,", '"/{person}/hand",')), []
    for person, target in (("ann", 3), ("bo", 8)):
        first, *rest = scene_messages(shaken(reach(TABLE[target]), target))
        messages += [first, *((f"/{person}/hand", *m[1:]) for m in rest)]
    _, events = play(model, sorted(messages, key=lambda m: m[1]))
    assert {each.person: each.target for each in commitments(events)} == {"ann": "3", "bo": "8"}


TIME = np.arange(20 * RATE)[:, None] / RATE
IDLE_HANDS = {
    "rests": stay(HOME, 20),
    "rests on a target": stay(TABLE[5], 20),
    "wanders": HOME + 0.08 * np.sin(TIME * [1.3, 2.1, 0.9]),
    "goes elsewhere": np.concatenate([reach((0.0, 0.6, 0.1)), stay((0.0, 0.6, 0.1), 5)]),
    "is in millimetres": 1000 * reach(TABLE[5]),
    "is only noise": np.random.default_rng(0).normal(HOME, 0.5, (400, 3)),
    "is lost, and sends zeros": np.concatenate([stay(HOME, 1), stay((0, 0, 0), 5)]),
}


@pytest.mark.parametrize("hand", IDLE_HANDS)
@pytest.mark.parametrize("noise", [0.0, 0.003])
def test_a_hand_that_wants_no_target_brings_nothing(hand, noise):
    _, events = play(day_one(), scene_messages(shaken(IDLE_HANDS[hand], noise=noise)))
    assert not commitments(events) and not questions(events)


@pytest.mark.parametrize("other", [HAND.replace("hand", "other"), STICK])
def test_a_cue_that_is_never_heard_does_not_make_the_only_target_wanted(other):
    model, only = day_one(TASK.replace(HAND, HAND + other)), {3: TABLE[3]}
    messages = scene_messages(shaken(stay(HOME, 5)), only)
    if other == STICK:
        messages[1:] = [("/stick", t, twist(t, (0, 0, 0))) for _, t, _ in messages[1:]]
    estimates, _ = play(model, messages)
    assert max(each.probabilities[0] for each in estimates) <= 0.65


def test_zeros_from_a_lost_tracker_are_no_reach_for_a_target_at_the_origin():
    path = np.concatenate([shaken(stay((0.5, 0.5, 0.2), 1)), stay((0, 0, 0), 3)])
    estimates, events = play(
        day_one(), scene_messages(path, {1: (0.01, 0.0, 0.0), 2: (0.9, 0.0, 0.0)})
    )
    assert not commitments(events) and estimates[-1].missing_inputs == ("hand",)


@pytest.mark.parametrize("rate", [4, 10, 120])
def test_the_sensor_may_be_slower_or_faster_than_the_frames(rate):
    times, path = np.arange(0, 3, 1 / rate), reach(TABLE[8])
    seen = shaken(np.transpose([np.interp(times * RATE, range(len(path)), x) for x in path.T]))
    messages = [("/hand", t, place(t, xyz)) for t, xyz in zip(times, seen, strict=True)]
    assert wanted(play(day_one(), [scene_messages([HOME])[0], *messages])[1]) == ["8"]
    assert len(compiled(pairs.filter_targets, allocates=True).signatures) == 1
    assert len(compiled(geometry.encode_targets).signatures) == 1


def test_a_target_that_comes_to_a_resting_hand_is_not_wanted():
    def conveyor(frame):
        return TABLE | {5: (0.7 - frame / 100, 0.0, 0.1)}

    estimates, events = play(day_one(), scene_messages(shaken(stay(HOME, 3)), conveyor))
    assert not commitments(events) and estimates[-1].probabilities[-1] > 0.5


def test_a_frozen_gaze_moves_nothing():
    looks = [("/gaze", t, ray(t, EYES, TABLE[3] - EYES)) for t in TIME[:100, 0]]
    _, events = play(day_one(TASK.replace(HAND, GAZE)), [scene_messages([HOME])[0], *looks])
    assert not commitments(events) and not questions(events)
    assert (events[-2].state, events[-2].reason[-17:]) == (UNFAMILIAR, "values are frozen")


def test_an_unbroken_stream_of_reaches_gets_a_commitment_for_each():
    order = [3, 8, 8, 5, 3]
    legs = [
        [reach(TABLE[each]), travel(np.array(TABLE[each]), HOME), stay(HOME, 1)] for each in order
    ]
    estimates, events = play(day_one(), scene_messages(shaken(np.concatenate(sum(legs, [])))))  # noqa: RUF017
    assert wanted(events) == list(map(str, order))
    assert {each.episode for each in estimates} == {1}


def test_the_belief_in_a_target_carries_on_while_others_come_and_go():
    def changing(frame):
        return TABLE if frame < 22 else {9: (0.2, -0.6, 0.0), 3: TABLE[3], 5: TABLE[5]}

    estimates, events = play(day_one(), scene_messages(shaken(reach(TABLE[3])), changing))
    assert estimates[22].targets.ids == ("3", "5", "9")
    assert min(each.probabilities[0] for each in estimates[21:]) > 0.75
    assert [each.retracted for each in events if isinstance(each, Commitment)] == [False]


def test_when_the_target_vanishes_its_commitment_ends_and_no_other_takes_its_place():
    def without_3(frame):
        return TABLE if frame < 30 else {5: TABLE[5], 8: TABLE[8]}

    _, events = play(day_one(), scene_messages(shaken(reach(TABLE[3])), without_3))
    made, ended = (each for each in events if isinstance(each, Commitment))
    assert (ended.retracted, ended.id, ended.reason) == (True, made.id, "its target has vanished")


def test_with_no_targets_the_belief_is_none():
    estimates, events = play(day_one(), scene_messages(shaken(reach(TABLE[3])), {}))
    assert [each.probabilities for each in estimates] == [[1.0]] * len(estimates)
    assert {each.action for each in events if isinstance(each, Decision)} == {"wait"}


def test_two_in_one_place_are_equally_likely_and_the_robot_asks():
    path = np.concatenate([reach(TABLE[3]), stay(TABLE[3], 2)])
    messages = scene_messages(shaken(path), TABLE | {4: TABLE[3]})
    estimates, events = play(day_one(), messages, answer=lambda _: "4")
    assert estimates[40].probabilities[0] == pytest.approx(estimates[40].probabilities[1])
    assert sorted(questions(events)[0].options) == ["3", "4", "none"]
    assert wanted(events) == ["4"]
