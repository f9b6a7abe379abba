"""What real trackers send gives the same beliefs live as from a bag."""

import numpy as np
from support.bags import (
    float_array,
    joint_state,
    make,
    point,
    pose,
    quaternion,
    scan,
    tf,
    transform,
    write_bag,
    write_labels,
)
from support.interfaces import provide
from support.replaying import assert_equal, play, replay, train
from support.sensing import by_arrival, task_text, times
from support.targets import marker_array, place
from support.trackers import TURNS, imu, joy, scene, side


def play_both_ways(ros, folder, messages, inputs):
    """Every input sways the belief, as `raw-bayes` weighs all values that vary."""
    write_labels(bag := write_bag(folder / "bag", messages), TURNS)
    (task := folder / "task.yaml").write_text(task_text(", ".join(inputs)))
    rows = replay(bag, model := train([bag], task, folder, "raw-bayes"))
    assert_equal(rows, *play(ros, bag, model, len(rows), provide("tf2_msgs")))
    return [row["person"] for row in rows]


def noisy(seed=0):
    random = np.random.default_rng(seed)
    return lambda t: random.normal(0.2 * side(t), 1.0)


def test_people_in_a_list_and_their_distances(ros, tmp_path):
    x, messages = noisy(), []
    for t in times(0, 24):
        listed = dict([(who, (x(t), who, 1.0)) for who in (7, 12)][:: 1 if t % 2 < 1 else -1])
        messages += [
            ("/people", t, marker_array(t, listed)),
            ("/gripper", t, place(t, (2 + t / 99, 0, 0))),
        ]
    inputs = [
        'body: {topic: /people, fields: ["markers[id={person}].pose.position"]}',
        "gripper: {topic: /gripper}",
        "gap: {distance: [body, gripper]}",
    ]
    people = play_both_ways(ros, tmp_path, messages, inputs)
    assert people.count("7") == people.count("12") == 240


def test_lost_poses_a_held_stick_infinite_ranges_and_bytes(ros, tmp_path):
    x = noisy()

    def is_lost(t):
        return t % 4 >= 3

    messages = by_arrival(
        scene("/hand", lambda t: point(t, *np.array([x(t), x(t), 1]) * (not is_lost(t)))),
        scene("/head", lambda t: pose(t, x(t), 0, 0, quaternion(x(t), 1.0 - is_lost(t + 1)))),
        scene("/imu", lambda t: imu(t, is_lost(t + 2))),
        scene("/scan", lambda t: scan(t, [np.sign(x(t)) * np.inf, 5 + x(t), 2])),
        scene("/byte", lambda t: make("std_msgs/Byte", -56 if x(t) > 0 else 3)),
        scene("/joy", lambda t: joy(min(t, t // 4 * 4 + 0.5), x(t))),
        [("/pedal", t, joy(t, x(t))) for t in range(0, 24, 4)],
    )
    inputs = [f"{name}: {{topic: /{name}}}" for name in ("hand", "head", "imu", "scan", "byte")]
    inputs += ["stick: {topic: /joy}", "pedal: {topic: /pedal, timeout: 5}"]
    assert len(play_both_ways(ros, tmp_path, messages, inputs)) >= 240


def test_a_tracker_whose_clock_is_behind(ros, tmp_path):
    x = noisy()
    messages = scene("/hand", lambda t: point(t - 3, x(t)))
    assert len(play_both_ways(ros, tmp_path, messages, ["hand: {topic: /hand}"])) == 240


def test_geometry_over_a_tf_tree_with_stray_transforms(ros, tmp_path):
    x = noisy()
    messages = by_arrival(
        [("/tf_static", 0, tf(transform(0, "map", "base_link", 1, 0, 0, quaternion(1))))],
        scene("/tf", lambda t: tf(transform(t, "map", "head", 3, x(t), 0, quaternion(x(t))))),
        [("/tf", 1.25, tf(transform(0.55, "map", "head", 3)))],
        [("/tf", 2.25, tf(transform(2.25, "map", "head", np.nan)))],
        scene("/hand", lambda t: pose(t, x(t), 2)),
        scene("/joints", lambda t: float_array([t, 5, 1, t + 1, x(t), 2, t - 1, 5, 2 + x(t)])),
    )
    inputs = [
        "hand: {topic: /hand, fields: pose, frame: map}",
        "look: {looks_at: [head, base_link]}",
        "body: {topic: /joints, skeleton: {root: 0, left: 1, right: 2}}",
    ]
    assert len(play_both_ways(ros, tmp_path, messages, inputs)) == 240


def test_a_matched_face_and_body_with_the_id_in_its_joints_beside_the_robots_links(ros, tmp_path):
    x, joints = noisy(), ["waist_b1", "elbow_b1"]
    messages = by_arrival(
        [
            (f"/humans/persons/ann/{kind}_id", 0, make("std_msgs/String", id_))
            for kind, id_ in (("face", "f1"), ("body", "b1"))
        ],
        scene(
            "/tf", lambda t: tf(*(transform(t, "map", f"face_{n}", x(t)) for n in ("f1", "link")))
        )[1:],
        scene("/humans/bodies/b1/joints", lambda t: joint_state(t, joints, [x(t), x(t)]))[1:],
    )
    inputs = [
        'face: {tf: [map, "face_{person}"], fields: position}',
        'body: {topic: "/humans/bodies/{person}/joints"}',
    ]
    assert play_both_ways(ros, tmp_path, messages, inputs) == ["ann"] * 239


def test_skeletons_as_markers(ros, tmp_path):
    x, ids = noisy(), [100, 101, 200, 201]
    messages = scene("/s", lambda t: marker_array(t, {n: (x(t), n, 1.0) for n in ids}))
    inputs = ['body: {topic: /s, fields: ["markers[id/100={person}].pose.position"]}']
    assert sorted(play_both_ways(ros, tmp_path, messages, inputs)) == ["1"] * 240 + ["2"] * 240
