import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.bags import float_array, header, joint_state, make, point, pose, quaternion, scan
from support.sensing import Rig, assert_same_frames, by_arrival, ramp, task_with, times, values_of

from qmind_ros.errors import QmindError
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.names import parse_path, person_in
from qmind_ros.sensing.poses import rotation_features
from qmind_ros.sensing.spec import parse_sensing
from qmind_ros.settings import parse_settings

NAN, INF = math.nan, math.inf
ARM = "arm: {topic: /joints}"


def steady(message_at, topic="/in"):
    return [(topic, t, message_at(t)) for t in times(0, 1)]


def vector(*xyz):
    return make("geometry_msgs/Vector3", *xyz)


def imu(t):
    unknown = np.zeros(9)
    turning, pushing = vector(1, 2, 3), vector(4, 5, 6)
    return make(
        "sensor_msgs/Imu", header(t), quaternion(), unknown, turning, unknown, pushing, unknown
    )


def twist():
    return make("geometry_msgs/Twist", vector(1, 2, 3), vector(4, 5, 6))


def odometry(t):
    where = make("geometry_msgs/PoseWithCovariance", pose(t, 7, 8, 9).pose, np.ones(36))
    speed = make("geometry_msgs/TwistWithCovariance", twist(), np.ones(36))
    return make("nav_msgs/Odometry", header(t), "base", where, speed)


def wrench(t):
    body = make("geometry_msgs/Wrench", vector(1, 2, 3), vector(4, 5, 6))
    return make("geometry_msgs/WrenchStamped", header(t), body)


def joy(t):
    return make("sensor_msgs/Joy", header(t), np.float32([0.5, -1]), np.int32([0, 1, 0]))


def poses(t, count=2):
    return make("geometry_msgs/PoseArray", header(t), [pose(t, i + 1).pose for i in range(count)])


UPRIGHT, ONE_TO_SIX = [1, 0, 0, 0, 1, 0], [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("message_at", "keys", "expected"),
    [
        (imu, "", UPRIGHT + ONE_TO_SIX),
        (imu, "fields: [Linear_Acceleration.z, angular_velocity]", [6, 1, 2, 3]),
        (odometry, "", [7, 8, 9, *UPRIGHT, *ONE_TO_SIX]),
        (odometry, 'fields: ["pose.covariance[0]"]', [1]),
        (wrench, "", ONE_TO_SIX),
        (lambda t: make("geometry_msgs/TwistStamped", header(t), twist()), "", ONE_TO_SIX),
        (lambda t: pose(t, 1, 2, 3), "fields: pose.position", [1, 2, 3]),
        (joy, "", [0.5, -1, 0, 1, 0]),
        (joy, 'fields: ["axes[-1]", "buttons[1:]"]', [-1, 1, 0]),
        (lambda t: float_array(ONE_TO_SIX), "", ONE_TO_SIX),
        (lambda t: float_array(ONE_TO_SIX), 'fields: ["data[1:6:2]"]', [2, 4, 6]),
        (poses, "fields: [poses.position.x]", [1, 2]),
        (poses, 'fields: ["poses[1].position"]', [2, 0, 0]),
        (lambda t: make("std_msgs/Bool", True), "", [1]),
        (lambda t: quaternion(), "", UPRIGHT),
        (lambda t: make("geometry_msgs/Pose2D", 1, 2, 5 * math.pi), "", [1, 2, -1, 0]),
        (lambda t: make("std_msgs/Float64", -math.pi / 2), "angles: yes", [0, -1]),
        (lambda t: joint_state(t, "ba", [2, 1], [4, 3]), "", [1, 2]),
        (lambda t: joint_state(t, "ab", [1, 2], [3, 4]), "fields: velocity, joints: b", [4]),
        (lambda t: joint_state(t, "a", [math.pi]), "angles: true", [-1, 0]),
        (lambda t: joint_state(t, [], [1, 2]), "", [1, 2]),
        (lambda t: scan(t, [3, 2, 0, 4, INF, 20, NAN, -INF]), "sectors: 4", [2, 4, 10, 0.1]),
    ],
)
def test_input_gives_its_numbers(tmp_path, message_at, keys, expected):
    rig = Rig(tmp_path, steady(message_at), f"it: {{topic: /in, {keys}}}")
    frames = rig.play(steady(message_at))
    np.testing.assert_allclose(values_of(frames), [expected] * 10, atol=1e-12)
    assert len(set(rig.layout.feature_names)) == len(expected)
    assert Layout.from_json(json.loads(json.dumps(rig.layout.to_json()))) == rig.layout


@pytest.mark.parametrize(
    ("message_at", "keys", "told"),
    [
        (imu, "fields: [angular_velocty]", "Did you mean 'angular_velocity'"),
        (imu, "fields: [header.frame_id]", "holds no numbers"),
        (imu, "fields: [orientation.x.y]", "is a single value"),
        (imu, "joints: [a]", "`joints` is for a JointState"),
        (imu, "sectors: 3", "`sectors` is for a LaserScan"),
        (joy, 'fields: ["axes[2]"]', "has 2 elements"),
        (lambda t: float_array([0] * 5000), "", "more than 2048 numbers"),
        (lambda t: joint_state(t, ["elbow"], [1]), "joints: [elbo]", "Did you mean 'elbow'"),
        (lambda t: joint_state(t, ["elbow"], [1]), "fields: [effort]", "'effort' is empty"),
    ],
)
def test_field_that_the_messages_lack_is_refused_with_a_remedy(tmp_path, message_at, keys, told):
    with pytest.raises(QmindError, match=told) as refusal:
        Rig(tmp_path, steady(message_at), f"it: {{topic: /in, {keys}}}")
    assert "'it' (/in)" in str(refusal.value)


@pytest.mark.parametrize(
    ("inputs", "told"),
    [
        ("a: {fields: [x]}", "either `topic"),
        ("a: {topic: /a, tf: [a, b]}", "either `topic"),
        ("a: {topik: /a}", "Did you mean 'topic'"),
        ('a: {topic: "/a/{id}"}', "no other braces"),
        ("a: {topic: /a b}", "not a topic name"),
        ("a: {tf: [a]}", "two different frames"),
        ("a: {tf: [a, b], joints: [c]}", "not for TF"),
        ("a: {tf: [a, b], fields: [speed]}", "no field 'speed'"),
        ("a: {topic: /a, fields: [a..b]}", "not a path"),
        ("a: {topic: /a, stamp: now}", "neither header nor received"),
    ],
)
def test_bad_input_in_the_task_is_refused_with_its_line(inputs, told):
    with pytest.raises(QmindError, match=f"line 3.*{told}"):
        task_with(inputs)


def test_joints_in_another_order_with_nan_in_an_unused_field_give_the_same_frames(tmp_path):
    usual = steady(lambda t: joint_state(t, "abc", [t, 2, 3]), "/joints")
    shuffled = steady(lambda t: joint_state(t, "cxab", [3, NAN, t, 2], effort=[NAN] * 4), "/joints")
    rig = Rig(tmp_path, usual, ARM)
    assert_same_frames(rig.play(shuffled), rig.play(usual))


@pytest.mark.parametrize("trained_on_parts", [False, True])
def test_two_publishers_of_some_joints_each_are_merged_by_name(tmp_path, trained_on_parts):
    whole = steady(lambda t: joint_state(t, "abc", [t, 2 * t, 3 * t]), "/joints")
    parts = by_arrival(
        steady(lambda t: joint_state(t, "c", [3 * t]), "/joints"),
        steady(lambda t: joint_state(t, "abc", [], [9, 9, 9]), "/joints"),
        steady(lambda t: joint_state(t, []), "/joints"),
        steady(lambda t: joint_state(t, "ba", [2 * t, t]), "/joints"),
    )
    rig = Rig(tmp_path, parts if trained_on_parts else whole, ARM, "")
    assert rig.layout.rate == 10
    assert_same_frames(rig.play(parts), rig.play(whole))


def test_slow_publisher_that_starts_late_is_found_and_its_joints_are_held(tmp_path):
    arm = [("/joints", t, joint_state(t, "a", [1])) for t in times(0, 12, 100)]
    both = by_arrival(
        arm, [("/joints", t, joint_state(t, "b", [2])) for t in times(7.95, 11.95, 1)]
    )
    frames = Rig(tmp_path, both, "arm: {topic: /joints, joints: [a, b]}").play(both)
    assert np.isnan(values_of(frames)[:, 1]).tolist() == [True] * 80 + [False] * 40


def test_array_that_is_empty_at_first_takes_its_length_from_later_messages(tmp_path):
    messages = [("/in", t, poses(t, count=int(t >= 70))) for t in times(0, 71)]
    assert len(Rig(tmp_path, messages, "it: {topic: /in}").play(messages)) == 10


def test_joints_of_a_publisher_that_dies_go_missing(tmp_path):
    arm = [("/joints", t, joint_state(t, "a", [1])) for t in times(0, 3)]
    gripper = steady(lambda t: joint_state(t, "b", [2]), "/joints")
    both = by_arrival(arm, gripper)
    frames = Rig(tmp_path, both, ARM).play(both)
    np.testing.assert_array_equal(values_of(frames)[[0, 9, -1]], [[1, 2], [1, 2], [1, NAN]])


@pytest.mark.parametrize("bad", [NAN, INF, -INF, 1e308])
def test_burst_of_values_that_are_no_numbers_is_missing_data(tmp_path, bad):
    rig, messages = Rig(tmp_path, ramp(0, 1)), ramp(0, 2)
    messages[5:10] = [("/hand", t, point(t, bad, bad, bad)) for t in times(0.5, 1)]
    messages[12] = ("/hand", 1.2, point(1.2, bad, 7))
    frames = rig.play(messages)
    assert [frame.missing_inputs for frame in frames[4:11]] == [(), *[("hand",)] * 5, ()]
    assert np.isnan(values_of(frames[5:10])).all()
    np.testing.assert_array_equal(frames[12].values, [NAN, 7, 0])
    assert np.isfinite(values_of(frames[13:])).all()
    assert frames[12].position is None
    assert rig.health()["hand"].invalid == 6


@pytest.mark.parametrize("beam", [NAN, 0.0])
def test_scan_with_no_valid_return_is_missing_data(tmp_path, beam):
    rig = Rig(tmp_path, steady(lambda t: scan(t, [1] * 16)), "laser: {topic: /in}")
    frames = rig.play([("/in", 0, scan(0, [beam] * 16)), ("/in", 0.1, scan(0.1, [2] * 17))])
    assert [frame.missing_inputs for frame in frames] == [("laser",), ()]
    assert list(frames[1].values) == [2] * 8


@pytest.mark.parametrize(("beam", "reads"), [(INF, 10), (99.0, 10), (-INF, 0.1)])
def test_scan_tells_open_space_from_too_close(tmp_path, beam, reads):
    rig = Rig(tmp_path, steady(lambda t: scan(t, [1] * 16)), "laser: {topic: /in}")
    (frame,) = rig.play([("/in", 0, scan(0, [beam] * 16))])
    assert frame.values == pytest.approx([reads] * 8)


def test_zero_quaternion_is_a_missing_pose(tmp_path):
    rig = Rig(tmp_path, steady(lambda t: pose(t, 1)), "hand: {topic: /in}")
    (frame,) = rig.play([("/in", 0, pose(0, 1, 2, 3, quaternion(sign=0.0)))])
    np.testing.assert_array_equal(frame.values, [NAN] * 9)
    assert frame.missing_inputs == ("hand",)


def test_quaternion_that_flips_sign_gives_the_same_frames(tmp_path):
    usual = steady(lambda t: pose(t, 0, orientation=quaternion(7 * t)))
    flipping = steady(lambda t: pose(t, 0, orientation=quaternion(7 * t, (-1) ** round(10 * t))))
    rig = Rig(tmp_path, usual, "hand: {topic: /in}")
    assert_same_frames(rig.play(flipping), rig.play(usual))


@pytest.mark.parametrize(
    ("usual", "other"),
    [(float_array([1, 2]), float_array([1, 2, 3])), (poses(None), poses(None, 1))],
)
def test_array_that_changes_length_is_dropped_and_counted_with_the_cause(tmp_path, usual, other):
    messages = steady(lambda t: usual)
    messages[0] = ("/in", 0, other)
    rig = Rig(tmp_path, messages, "it: {topic: /in}")
    assert len(rig.play(messages)) == 9
    ((cause, count),) = rig.health()["it"].drops.items()
    assert "length" in cause
    assert count == 1


def test_message_of_another_type_is_dropped_and_counted(tmp_path):
    rig = Rig(tmp_path, ramp(0, 1))
    assert rig.play([("/hand", 0, float_array([1]))]) == []
    assert rig.health()["hand"].drops == {"it lacks the fields that it had in training": 1}


def test_rclpy_messages_give_the_frames_that_recorded_ones_do(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization")
    from sensor_msgs import msg as sensors
    from std_msgs import msg as plain
    from support.bags import STORE

    no_layout = float_array([]).layout
    for live_type, message_at in [
        (sensors.Imu, imu),
        (sensors.Joy, joy),
        (sensors.LaserScan, lambda t: scan(t, np.linspace(0, 12, 40))),
        (sensors.JointState, lambda t: joint_state(t, "ba", [t, 1])),
        (plain.Byte, lambda t: make("std_msgs/Byte", -3)),
        (
            plain.ByteMultiArray,
            lambda t: make("std_msgs/ByteMultiArray", no_layout, np.int8([-3, 3])),
        ),
    ]:
        recorded = steady(message_at)
        raw = [bytes(STORE.serialize_cdr(body, body.__msgtype__)) for _, _, body in recorded]
        live = [
            (topic, t, serialization.deserialize_message(data, live_type))
            for (topic, t, _), data in zip(recorded, raw, strict=True)
        ]
        rig = Rig(tmp_path, recorded, "it: {topic: /in}")
        read = values_of(rig.play(live))
        np.testing.assert_allclose(read, np.vstack([each.values for each in rig.recorded()]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored.pop("rate"),
        lambda stored: stored.update(rate=NAN),
        lambda stored: stored.update(inputs="none"),
        lambda stored: stored["inputs"][0].update(features=["x"]),
        lambda stored: stored["inputs"][0]["parts"][0].update(path="__class__"),
    ],
)
def test_damaged_layout_is_refused(tmp_path, damage):
    stored = Rig(tmp_path, ramp(0, 1)).layout.to_json()
    damage(stored)
    with pytest.raises(QmindError, match="Train it again"):
        Layout.from_json(stored)


@given(st.lists(st.floats(-2, 2), min_size=4, max_size=4).filter(lambda q: math.hypot(*q) > 0.01))
def test_orientation_features_are_two_columns_of_the_rotation_matrix(q):
    expected = Rotation.from_quat(q).as_matrix()[:, :2].T.ravel()
    np.testing.assert_allclose(rotation_features(*q), expected, atol=1e-12)


@given(st.text("ab_.[]:-01 ", max_size=12))
def test_any_path_is_parsed_or_refused(text):
    try:
        steps = parse_path(text)
    except QmindError as error:
        assert "Write it like" in str(error)
    else:
        assert len(steps) >= text.count("[")


@given(st.text("a7_", min_size=1))
def test_person_is_found_in_a_name(person):
    assert person_in(f"/h/{person}/pose", "/h/{person}/pose") == person
    assert person_in(f"/h/{person}/x/pose", "/h/{person}/pose") is None
    assert person_in("/h/pose", "/h/{person}/pose") is None


def test_inputs_shown_in_the_manual_are_valid():
    page = (Path(__file__).parents[2] / "docs" / "sensor_data.md").read_text(encoding="utf-8")
    example = page.partition("```yaml")[2].partition("```")[0]
    assert len(parse_sensing(parse_settings(example, "manual").entries()).inputs) == 6
