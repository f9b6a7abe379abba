import gc
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.bags import at, episode_end, quaternion, tf, transform
from support.sensing import Rig, assert_same_frames, by_arrival, frames_in, ramp, times, values_of

from qmind_ros.errors import QmindError
from qmind_ros.sensing.framer import MOST_PEOPLE, Framer
from qmind_ros.sensing.frames import EpisodeEnd
from qmind_ros.sensing.poses import compose, invert

BODY = 'body: {topic: "/humans/{person}/point"}'
FACE = 'face: {tf: [base, "face_{person}"]}'
MOUNT = [
    (
        "/tf_static",
        0,
        tf(transform(-999, "base", "camera", z=1, orientation=quaternion(math.pi / 2))),
    )
]


def body(person, start, end):
    return ramp(start, end, topic=f"/humans/{person}/point")


def face(person, start, end):
    return [("/tf", t, tf(transform(t, "camera", f"face_{person}", t))) for t in times(start, end)]


both_kinds = pytest.mark.parametrize(("inputs", "seen"), [(BODY, body), (FACE, face)])


@both_kinds
def test_each_id_has_its_own_frames_and_episode(tmp_path, inputs, seen):
    messages = by_arrival(MOUNT, seen("ann", 0, 2), seen("7a", 0.55, 1.55))
    frames = Rig(tmp_path, messages, inputs).play(messages)
    owners = [(frame.person, frame.episode) for frame in frames]
    assert (owners.count(("ann", 1)), owners.count(("7a", 2)), len(owners)) == (20, 10, 30)


@both_kinds
def test_person_survives_a_short_occlusion_and_leaves_after_a_long_one(tmp_path, inputs, seen):
    messages = by_arrival(MOUNT, seen("a", 0, 1), seen("a", 2, 3), seen("b", 0, 6))
    rig = Rig(tmp_path, messages, inputs)
    ends = [event for event in rig.push(messages) if isinstance(event, EpisodeEnd)]
    assert ends == [EpisodeEnd(at(2.9), "a", 1)]
    assert rig.framer.people == ["b"]


@both_kinds
def test_people_who_come_and_go_leave_nothing_behind(tmp_path, inputs, seen):
    rig = Rig(tmp_path, MOUNT + seen("a", 0, 1), inputs)
    rig.push(MOUNT)
    objects = []
    for crowd in range(3):
        for number in range(200 * crowd, 200 * crowd + 200):
            assert len(frames_in(rig.push(seen(number, number, number + 0.3)))) == 3
        gc.collect()
        objects.append(len(gc.get_objects()))
    assert len(rig.framer.people) <= 3
    assert objects[2] - objects[0] < 200


def test_person_whose_messages_fall_behind_resets_no_one(tmp_path):
    stalled = [(topic, max(t, 2.0) if t > 1 else t, each) for topic, t, each in body("b", 0, 3)]
    frames = Rig(tmp_path, body("a", 0, 1), BODY).play(by_arrival(body("a", 0, 3), stalled))
    assert sorted(frame.episode for frame in frames) == [1] * 30 + [2] * 30


def test_crowd_beyond_the_limit_is_dropped_and_counted(tmp_path):
    rig = Rig(tmp_path, body("a", 0, 1), BODY)
    rig.push([each for number in range(MOST_PEOPLE + 5) for each in body(number, 0, 0.1)])
    assert len(rig.framer.people) == MOST_PEOPLE
    assert sum(rig.health()["body"].drops.values()) == 5


def test_robots_own_input_joins_everyones_frames_and_makes_no_one(tmp_path):
    messages = by_arrival(body("a", 1, 2), body("b", 1.5, 2.5), ramp(0, 9, delay=0.02))
    frames = Rig(tmp_path, messages, f"{BODY}, hand: {{topic: /hand}}").play(messages)
    assert sorted(frame.person for frame in frames) == ["a"] * 10 + ["b"] * 10
    np.testing.assert_allclose(values_of(frames)[:, 0], values_of(frames)[:, 3])


def test_episode_message_for_one_person_leaves_the_others(tmp_path):
    rig = Rig(tmp_path, body("a", 0, 1), BODY)
    rig.push(by_arrival(body("a", 0, 1), body("b", 0, 1)))
    assert rig.framer.push_episode_end(episode_end(0.9, "b"), at(0.9)) == [
        EpisodeEnd(at(0.9), "b", 2)
    ]
    assert rig.framer.people == ["a"]


def test_wanted_topics_follow_patterns_and_the_namespace(tmp_path):
    inputs = f"{BODY}, {FACE}, hand: {{topic: hand}}"
    rig = Rig(tmp_path, by_arrival(MOUNT, body("a", 0, 1), face("a", 0, 1), ramp(0, 1)), inputs)
    framer = Framer(rig.task.sensing, rig.layout, namespace="/robot")
    assert framer.wanted_type("/humans/x1/point") == "geometry_msgs/msg/PointStamped"
    assert framer.wanted_type("/tf_static") == "tf2_msgs/msg/TFMessage"
    assert framer.wanted_type("/hand") is framer.wanted_type("/humans/x1/other") is None
    assert set(framer.topic_patterns) == {
        "/humans/{person}/point",
        "/robot/hand",
        "/tf",
        "/tf_static",
    }


def test_pose_is_taken_through_static_and_moving_links(tmp_path):
    messages = MOUNT + face("a", 0, 1)
    frame = Rig(tmp_path, messages, FACE).play(messages)[5]
    np.testing.assert_allclose(frame.values, [0, 0.5, 1, 0, 1, 0, -1, 0, 0], atol=1e-12)
    assert (frame.position, frame.position_frame) == (pytest.approx((0, 0.5, 1)), "base")


def test_robot_can_be_seen_from_the_person(tmp_path):
    messages = MOUNT + face("a", 0, 1)
    rig = Rig(tmp_path, messages, 'me: {tf: ["face_{person}", /base], fields: [translation]}')
    frame = rig.play(messages)[5]
    np.testing.assert_allclose(frame.values, [-0.5, 0, -1], atol=1e-12)
    assert frame.position_frame == "face_a"


@pytest.mark.parametrize("delay", [0, 0.15])
def test_slower_link_is_interpolated_whenever_it_arrives(tmp_path, delay):
    head = [
        ("/tf", t + delay, tf(transform(t, "base", "camera", y=2 * t))) for t in times(0, 2.5, 4)
    ]
    messages = by_arrival(face("a", 0, 2), head)
    values = values_of(Rig(tmp_path, messages, FACE).play(messages))
    np.testing.assert_allclose(values[:, :2], [[t, 2 * t] for t in times(0, 2)], atol=1e-9)


def test_static_link_that_arrives_late_loses_no_frames(tmp_path):
    rig = Rig(tmp_path, MOUNT + face("a", 0, 1), FACE)
    late = by_arrival(face("a", 0, 2), [("/tf_static", 0.75, MOUNT[0][2])])
    assert_same_frames(rig.play(late), rig.play(MOUNT + face("a", 0, 2)))


def test_static_link_outlives_a_long_recording(tmp_path):
    messages = MOUNT + face("a", 0, 45) + face("a", 100, 101)
    assert len(Rig(tmp_path, messages, FACE).play(messages)) == 460


@pytest.mark.parametrize("straggler", [False, True])
def test_second_pass_of_looping_tf_equals_the_first(tmp_path, straggler):
    once = MOUNT + face("a", 0, 4)
    again = [(topic, t + 4, message) for topic, t, message in once]
    if straggler:
        again.insert(6, ("/tf", 4.41, once[-1][2]))
    frames = Rig(tmp_path, once, FACE).play(once + again)
    assert_same_frames(frames[40:], frames[:40])
    assert len({frame.episode for frame in frames}) == 2


def test_zero_quaternion_and_a_cycle_in_tf_do_no_harm(tmp_path):
    rig = Rig(tmp_path, MOUNT + face("a", 0, 1), FACE)
    messages = MOUNT + face("a", 0, 1)
    messages[3] = ("/tf", 0.2, tf(transform(0.2, "camera", "face_a", orientation=quaternion(0, 0))))
    cycle = tf(transform(0, "face_b", "x"), transform(0, "x", "face_b"), transform(0, "y", "y"))
    frames = rig.play([("/tf", 0, cycle), *messages])
    assert np.isnan(values_of(frames)).any(axis=1).tolist() == [False] * 10


@pytest.mark.parametrize(
    ("messages", "frames", "told"),
    [
        (MOUNT + face("a", 0, 1), "[bas, face_a]", "no frame 'bas'. Did you mean 'base'"),
        (MOUNT + face("a", 0, 1), "[base, camera]", "fixed to each other"),
        (
            [*face("a", 0, 1), ("/tf", 1, tf(transform(1, "map", "base")))],
            "[base, face_a]",
            "not connected",
        ),
        (ramp(0, 1), "[base, face_a]", "no topic /tf"),
    ],
)
def test_tf_input_with_no_data_is_refused_with_the_cause(tmp_path, messages, frames, told):
    with pytest.raises(QmindError, match=told):
        Rig(tmp_path, messages, f"it: {{tf: {frames}}}")


def matrix(pose):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return result


@given(st.integers(0, 2**32 - 1))
def test_poses_compose_and_invert_like_matrices(seed):
    random = np.random.default_rng(seed)
    a, b = (
        (*random.normal(size=3), *Rotation.from_rotvec(random.normal(size=3)).as_quat())
        for _ in "ab"
    )
    expected = np.linalg.inv(matrix(a)) @ matrix(b)
    np.testing.assert_allclose(matrix(compose(invert(a), b)), expected, atol=1e-12)
