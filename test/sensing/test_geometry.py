"""`frame`, `distance`, `looks_at` and `skeleton`, and ids that ROS4HRI has matched."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bags import float_array, make, point, pose, quaternion, tf, transform
from support.sensing import Rig, by_arrival, task_with, times, values_of
from support.trackers import changing_places, scene, side

from qmind_ros.errors import QmindError
from qmind_ros.sensing.geometry import own_skeleton

MOUNT = [("/tf_static", 0, tf(transform(0, "map", "base_link", 1, 0, 0, quaternion(math.pi / 2))))]
T = np.array(times(0, 24))


def frames_of(folder, messages, inputs):
    rig = Rig(folder, messages, inputs)
    frames = rig.play(messages)
    np.testing.assert_allclose(rig.recorded()[0].values, values_of(frames)[: len(T)])
    return values_of(frames)


def test_a_topic_is_brought_into_another_frame(tmp_path):
    messages = MOUNT + scene("/hand", lambda t: pose(t, t, 2))
    values = frames_of(tmp_path, messages, "hand: {topic: /hand, fields: pose, frame: map}")
    np.testing.assert_allclose(values, [[-1, t, 0, 0, 1, 0, -1, 0, 0] for t in T], atol=1e-9)


def test_the_distance_between_two_topics_needs_no_tf_and_comes_with_its_rate(tmp_path):
    messages = by_arrival(
        scene("/a", lambda t: point(t, 3 * t + 3)), scene("/b", lambda t: pose(t, 0, 4 * t + 4))
    )
    values = frames_of(
        tmp_path, messages, "gap: {distance: [a, b]}, a: {topic: /a}, b: {topic: /b}"
    )
    np.testing.assert_allclose(values[1:, :2], [[5 * t + 5, 5] for t in T[1:]], atol=1e-5)


@pytest.mark.parametrize(("child", "straight"), [("head", math.pi), ("gaze_a", math.pi / 2)])
def test_looks_at_is_the_angle_from_a_frames_own_axis(tmp_path, child, straight):
    messages = MOUNT + scene(
        "/tf", lambda t: tf(transform(t, "map", child, 3, 0, 0, quaternion(t / 10)))
    )
    values = frames_of(tmp_path, messages, f"look: {{looks_at: [{child}, base_link]}}")
    np.testing.assert_allclose(values[:, 0], straight - T / 10 * (child == "head"), atol=1e-9)


def test_each_person_in_a_list_has_their_own_distance(tmp_path):
    messages = MOUNT + scene("/b", changing_places)
    body = 'body: {topic: /b, fields: ["bodies[track_id={person}].position"]}'
    frames = Rig(tmp_path, messages, f"{body}, gap: {{distance: [body, base_link]}}").play(messages)
    gaps = {(frame.person, round(frame.values[3], 4)) for frame in frames}
    assert gaps == {("7", round(2**0.5, 4)), ("12", round(82**0.5, 4))}


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 999), st.floats(-7, 7))
def test_where_a_skeleton_stands_and_faces_does_not_matter(seed, angle):
    points, shift = np.split(np.random.default_rng(seed).normal(size=(6, 3)), [5])
    c, s = math.cos(angle), math.sin(angle)
    moved = points @ [[c, s, 0], [-s, c, 0], [0, 0, 1]] + shift
    own = own_skeleton(points.ravel(), (0, 1, 2), "map")
    np.testing.assert_allclose(own_skeleton(moved.ravel(), (0, 1, 2), "map"), own, atol=1e-9)
    seen = (moved[:, [1, 2, 0]] * [-1, -1, 1]).ravel()
    np.testing.assert_allclose(own_skeleton(seen, (0, 1, 2), "rgb_optical_frame"), own, atol=1e-9)
    assert own[:3] == [0, 0, 0] and own[3] == pytest.approx(own[6]) and own[4] > own[7]


def test_a_skeleton_from_a_task_file(tmp_path):
    messages = scene("/s", lambda t: float_array([t, 5, 1, t + 1, 5, 2, t - 1, 5, 2]))
    values = frames_of(tmp_path, messages, "s: {topic: /s, skeleton: {root: 0, left: 1, right: 2}}")
    np.testing.assert_allclose(values, [[0, 0, 0, 0, 1, 1, 0, -1, 1]] * 240, atol=1e-5)
    with pytest.raises(QmindError, match="up to point 3"):
        Rig(tmp_path, messages, "s: {topic: /s, skeleton: {root: 0, left: 1, right: 3}}")


@pytest.mark.parametrize(
    ("inputs", "told"),
    [
        ("a: {topic: /a, fields: [x, y], frame: map}", "one pose or point"),
        ("gap: {distance: [a]}", "two different frames"),
        ("gap: {distance: [a, b], topic: /a}", "topic"),
        ('a: {topic: /a, fields: ["b[id={person}].x", y]}', "start every path alike"),
    ],
)
def test_geometry_that_cannot_be_made_is_refused(inputs, told):
    with pytest.raises(QmindError, match=told):
        task_with(inputs)


def test_a_face_and_a_body_are_one_person_where_they_have_been_matched(tmp_path):
    matches = [
        (f"/humans/persons/ann/{kind}_id", 0, make("std_msgs/String", id_))
        for kind, id_ in (("face", "f1"), ("body", "b1"))
    ]
    faces = scene("/tf", lambda t: tf(transform(t, "map", "face_f1", t)))
    speeds = scene("/humans/bodies/b1/speed", lambda t: point(t, side(t)))
    inputs = 'f: {tf: [map, "face_{person}"], fields: position}, '
    inputs += 'b: {topic: "/humans/bodies/{person}/speed"}'
    (episode,) = Rig(tmp_path, by_arrival(matches, faces, speeds), inputs).recorded()
    assert episode.person == "ann"
    np.testing.assert_allclose(episode.values[:, [0, 3]], [[t, side(t)] for t in T])
