"""People in lists, ids in names, the ways to say "lost", and joysticks that are held."""

import numpy as np
import pytest
from support import targets
from support.bags import (
    at,
    float_array,
    joint_state,
    make,
    point,
    pose,
    quaternion,
    tf,
    transform,
)
from support.sensing import Rig, by_arrival, frames_in, seconds_of, times, values_of
from support.trackers import bodies, changing_places, imu, joy, scene, side

from qmind_ros.errors import QmindError
from qmind_ros.sensing.frames import EpisodeEnd


def of(person, frames):
    return values_of([frame for frame in frames if frame.person == person])


def test_people_who_change_places_in_one_array_each_keep_their_own_frames(tmp_path):
    messages = scene("/bodies", changing_places)
    rig = Rig(tmp_path, messages, 'body: {topic: /bodies, fields: ["bodies[track_id={Person}]"]}')
    frames = rig.play(messages)
    assert of("7", frames).tolist() == [[side(t), 0, 1] for t in times(0, 24)]
    assert of("12", frames).tolist() == [[9, 0, 1]] * 240
    with pytest.raises(QmindError, match=r"change places.*bodies\[track_id=\{person\}\]"):
        Rig(tmp_path, messages, 'body: {topic: /bodies, fields: ["bodies[0].position"]}')


def test_an_element_is_picked_by_its_field_and_is_missing_while_it_is_not_listed(tmp_path):
    paths = '["bodies[side=right].position[0]", "bodies[track_id=7].position[0]"]'
    rig = Rig(tmp_path, scene("/b", changing_places), f"b: {{topic: /b, fields: {paths}}}")
    messages = [("/b", 0, changing_places(1)), ("/b", 0.1, bodies(1.1, (7, "Left", 2.0)))]
    np.testing.assert_array_equal(values_of(rig.play(messages)), [[9, -1], [np.nan, 2]])
    with pytest.raises(QmindError, match="no element has the side rihgt"):
        Rig(tmp_path, messages, 'b: {topic: /b, fields: ["bodies[side=rihgt]"]}')


def test_markers_whose_ids_hold_the_body_and_the_joint(tmp_path):
    def skeletons(t):
        ids = [*range(100, 104), *range(200, 204)][: 8 if t >= 16 else 4][::-1]
        return targets.marker_array(t, {n: (n // 100, n % 100, t) for n in ids})

    messages, path = scene("/s", skeletons), "markers[id/100={person}].pose.position"
    frames = Rig(tmp_path, messages, f's: {{topic: /s, fields: ["{path}"]}}').play(messages)
    assert (len(of("1", frames)), len(of("2", frames))) == (240, 80)
    assert of("2", frames)[0].tolist() == [x for joint in range(4) for x in (2, joint, 16)]


@pytest.mark.parametrize(
    ("topic", "keys"),
    [
        ("/bodies/{person}/joints", ""),
        ("/joints", ', joints: ["elbow_{person}", "waist_{person}"]'),
    ],
)
def test_joint_names_that_hold_the_id_give_features_that_all_people_share(tmp_path, topic, keys):
    def moving(who):
        names = [f"waist_{who}", f"elbow_{who}"]
        return scene(topic.format(person=who), lambda t: joint_state(t, names, [t, 1]))

    rig = Rig(tmp_path, by_arrival(moving("abc"), moving("xyz")), f'b: {{topic: "{topic}"{keys}}}')
    assert rig.layout.feature_names == ("b.position.elbow_{person}", "b.position.waist_{person}")
    assert of("new", rig.play(moving("new"))).tolist() == [[1, t] for t in times(0, 24)]


def test_an_id_that_is_in_one_joints_name_by_chance_stays(tmp_path):
    messages = scene("/p/1/j", lambda t: joint_state(t, ["joint_1", "joint_2"], [t, 1]))
    rig = Rig(tmp_path, messages, 'b: {topic: "/p/{person}/j"}')
    assert rig.layout.inputs[0].joints == ("joint_1", "joint_2")


@pytest.mark.parametrize(
    ("message", "keys", "missing"),
    [
        (lambda t, lost: float_array(np.linspace(0.4, 0.6, 63) * (not lost)), "", 63),
        (lambda t, lost: point(t, *np.array([side(t), 0.5, 1]) * (not lost)), "", 3),
        (lambda t, lost: pose(t, 1, 0, 0, quaternion(0, 1.0 - lost)), "fields: pose.position", 3),
        (lambda t, lost: pose(t, t, 0, 0, quaternion(0, 0.0)), "fields: pose.position", 0),
        (imu, "", 3),
        (lambda t, lost: joy(t, 1.0 - lost), "", 0),
        (lambda t, lost: float_array([0, 0, 0, 1.0 - lost]), "", 0),
    ],
)
def test_a_trackers_way_to_say_lost_is_missing_data_and_rest_is_not(
    tmp_path, message, keys, missing
):
    messages = scene("/in", lambda t: message(t, t % 4 >= 3))
    frames = Rig(tmp_path, messages, f"it: {{topic: /in, {keys}}}").play(messages)
    counts = np.isnan(values_of(frames)).sum(axis=1)
    assert counts.tolist() == [missing * (t % 4 >= 3) for t in times(0, 24)]


def test_a_held_stick_that_repeats_its_stamp_keeps_counting(tmp_path):
    messages = scene("/joy", lambda t: joy(min(t, t // 4 * 4 + 0.5), side(t)))
    frames = Rig(tmp_path, messages, "stick: {topic: /joy}").play(messages)
    assert values_of(frames)[:, 0].tolist() == [side(t) for t in times(0, 24)]
    assert {frame.episode for frame in frames} == {1}


def test_a_held_stick_that_falls_silent_counts_for_its_timeout_live_and_from_a_bag(tmp_path):
    messages = [("/joy", t, joy(t, side(t))) for t in (0, 4, 8, 30)]
    rig = Rig(tmp_path, messages, "stick: {topic: /joy, timeout: 5}")
    from_bag, live = rig.play(messages), []
    rig.restart()
    for t in times(0, 30.1):
        live += rig.push([each for each in messages if each[1] == t]) + rig.framer.tick(
            at(t + 0.05)
        )
    assert seconds_of(from_bag) == pytest.approx([*times(0, 13.1), 30])
    assert values_of(from_bag)[:120, 0].tolist() == [side(t) for t in times(0, 12)]
    assert frames_in(live) == from_bag
    assert sum(isinstance(event, EpisodeEnd) for event in live) == 1


def test_bursts_that_come_in_order_are_not_late(tmp_path):
    starts = np.sort(np.random.default_rng(0).uniform(0, 24, 600)).tolist()
    messages = [("/g", t + k * 1e-5, float_array([t, np.nan])) for t in starts for k in range(3)]
    rig = Rig(tmp_path, messages, "g: {topic: /g}", "")
    rig.play(messages)
    assert rig.health(24)["g"].late == 0


def test_the_robots_links_are_no_people(tmp_path):
    def heads(t):
        return tf(
            *(transform(t, "base", f"head_{n}", t) for n in ("1_link", "pan", "a_1", "frank"))
        )

    messages = scene("/tf", heads)
    frames = Rig(tmp_path, messages, 'h: {tf: [base, "head_{person}"]}').play(messages)
    assert {frame.person for frame in frames} == {"a_1", "frank"}


@pytest.mark.parametrize(
    "stray", [transform(0.5, "odom", "base", 0.5), transform(1.25, "odom", "base", np.nan)]
)
def test_a_late_or_nan_transform_spoils_no_other(tmp_path, stray):
    robot = scene("/tf", lambda t: tf(transform(t, "odom", "base", t)))
    hand = [("/tf", t + 0.3, tf(transform(t + 0.05, "odom", "hand", 5))) for t in times(0, 3)]
    rig = Rig(tmp_path, by_arrival(robot, hand), "h: {tf: [base, hand], fields: position}")
    clean = values_of(rig.play(by_arrival(robot, hand)))
    np.testing.assert_allclose(
        values_of(rig.play(by_arrival(robot, hand, [("/tf", 1.25, tf(stray))]))), clean
    )


def test_a_byte_has_no_sign(tmp_path):
    messages = scene("/b", lambda _: make("std_msgs/Byte", -56))
    rig = Rig(tmp_path, messages, "b: {topic: /b}")
    assert rig.recorded()[0].values.tolist() == [[200]] * 240
