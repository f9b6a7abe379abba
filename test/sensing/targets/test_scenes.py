"""Targets and cues of every kind, as frames."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import get_types_from_msg
from support.bags import STORE, at, header, make, quaternion, tf, transform
from support.targets import (
    DELETE,
    DELETE_ALL,
    TASK,
    TEXT,
    bare_pose,
    marker,
    marker_array,
    markers,
    place,
    pose_array,
    ray,
    twist,
    vector,
)

from qmind_ros.errors import QmindError
from qmind_ros.model.task import parse_task
from qmind_ros.sensing.frames import EpisodeEnd
from qmind_ros.sensing.targets.cues import layout_without_bags
from qmind_ros.sensing.targets.framer import make_framer

DEFINITIONS = {
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\n"
    "geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "vision_msgs/msg/Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox3D bbox\nstring id",
    "vision_msgs/msg/Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
    "shop/msg/Thing": "string name\ngeometry_msgs/Point centre",
    "shop/msg/Things": "std_msgs/Header header\nThing[] objects",
}
for _name, _text in DEFINITIONS.items():
    STORE.register(get_types_from_msg(_text, _name))
A, B, C = (1.0, 0.0, 0.0), (1.0, 1.0, 0.0), (1.0, 2.0, 0.0)


class Watch:
    """A framer, and a hand whose every sample makes a frame."""

    def __init__(self, targets="{topic: /objects}", inputs=None, more=""):
        text = TASK.replace("{topic: /objects}", targets) + more
        text = text.replace("{topic: /hand, cue: moves}", inputs or "{topic: /hand, cue: moves}")
        sensing = parse_task(text, "task").sensing
        self._framer, self.seconds = make_framer(sensing, layout_without_bags(sensing)), 0.0

    def send(self, topic, message):
        return self._framer.push(topic, message, at(self.seconds))

    def events(self, message=None, topic="/hand"):
        events = self.send(topic, message or place(self.seconds, (0, 0, 0)))
        self.seconds += 0.05
        return events

    def frame(self, message=None, topic="/hand"):
        return self.events(message, topic)[-1]

    def targets(self, message=None):
        if message:
            self.send("/objects", message)
        targets = self.frame().targets
        self.fault = targets.fault
        return dict(
            zip(targets.ids, map(tuple, targets.poses[:, :3].round(9).tolist()), strict=True)
        )


def detections(*pairs):
    boxes = [
        make("vision_msgs/BoundingBox3D", bare_pose(xyz), vector((1, 1, 1))) for _, xyz in pairs
    ]
    each = [
        make("vision_msgs/Detection3D", header(0, ""), [], box, name)
        for (name, _), box in zip(pairs, boxes, strict=True)
    ]
    return make("vision_msgs/Detection3DArray", header(0, "map"), each)


def things(**places):
    each = [
        make("shop/Thing", name, make("geometry_msgs/Point", *xyz)) for name, xyz in places.items()
    ]
    return make("shop/Things", header(0, "map"), each)


@pytest.mark.parametrize(
    ("targets", "message", "expected"),
    [
        ("{topic: /objects}", pose_array(0, [A, B]), {"0": A, "1": B}),
        ("{topic: /objects}", marker_array(0, {7: B, 10: A}), {"7": B, "10": A}),
        ("{topic: /objects}", detections(("cup", A), ("pen", B)), {"cup": A, "pen": B}),
        ("{topic: /objects}", detections(("", A), ("", B)), {"0": A, "1": B}),
        ('{topic: /objects, position: "objects[name={target}].centre"}', things(a=A), {"a": A}),
        ('{topic: /objects, position: "objects[:].centre"}', things(a=A), {"0": A}),
        ("{places: {door: [1, 0, 0], desk: [1, 1]}}", None, {"door": A, "desk": B}),
    ],
)
def test_each_source_gives_targets_that_hold_until_the_next_list(targets, message, expected):
    watch = Watch(targets)
    assert watch.targets(message) == expected
    assert [watch.targets() for _ in range(100)][-1] == expected


def test_tf_frames_are_targets_while_they_are_published():
    watch = Watch('{tf: [map, "cup_{target}"]}')
    watch.send("/tf_static", tf(transform(0, "map", "shelf", 1), transform(0, "shelf", "cup_old")))
    watch.send("/tf", tf(transform(0, "shelf", "cup_new", y=1), transform(0, "map", "plate")))
    assert watch.targets() == {"new": B, "old": A}
    assert [watch.targets() for _ in range(30)][-1] == {"old": A}


def test_markers_are_deleted_named_and_captioned_as_publishers_mean_them():
    watch = Watch()
    cups = marker(0, 1, A, "cups"), marker(0, 2, B, "cups")
    caption = marker(0, 1, A, "names", kind=TEXT)
    assert watch.targets(markers(marker(0, 0, action=DELETE_ALL), *cups, caption)) == {
        "1": A,
        "2": B,
    }
    assert watch.targets(markers(*cups, marker(0, 1, C, "pens"))) == {"1": A, "2": B, "pens/1": C}
    assert watch.targets(markers(marker(0, 1, ns="cups", action=DELETE))) == {"2": B, "pens/1": C}
    assert watch.targets(markers(marker(0, 2, A, "pens"))) == {"pens/2": A}
    assert watch.targets(markers(marker(0, 0, action=DELETE_ALL))) == {}


@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1.0, 1e3]))
def test_targets_with_no_ids_are_followed_through_any_order(seed, unit):
    random, watch = np.random.default_rng(seed), Watch()
    places = unit * np.array([(x, y, 0.0) for x in range(3) for y in range(3)])
    watch.targets(pose_array(0, places))
    for _ in range(8):
        places += unit * random.uniform(-0.04, 0.04, places.shape)
        shown = random.permutation(9)[: random.integers(6, 10)]
        found = watch.targets(pose_array(watch.seconds, places[shown]))
        assert found.keys() == set(map(str, shown))
        assert all(np.allclose(found[str(i)], places[i], atol=1e-8) for i in shown)


def test_a_target_far_from_any_that_was_known_is_a_new_one():
    watch = Watch()
    watch.targets(pose_array(0, [A, B]))
    assert watch.targets(pose_array(0.05, [(5, 5, 0), B])) == {"1": B, "2": (5, 5, 0)}


def test_a_table_that_is_laid_anew_between_episodes_is_numbered_anew():
    watch = Watch()
    watch.targets(pose_array(0, [A, B, C]))
    watch.seconds += 10
    assert watch.targets(pose_array(10, [C, B])) == {"1": B, "2": C}
    watch.seconds += 10
    assert watch.targets(pose_array(20, [(1, 2.3, 0), (1, 0.7, 0)])) == {
        "0": (1, 2.3, 0),
        "1": (1, 0.7, 0),
    }


def test_duplicate_ids_stay_apart_when_their_order_changes():
    watch = Watch()
    first = watch.targets(detections(("cup", A), ("cup", B), ("none", C)))
    assert first == {"cup#0": A, "cup#1": B, "none#2": C}
    assert watch.targets(detections(("none", C), ("cup", B), ("cup", A))) == first


@pytest.mark.parametrize(
    ("message", "count", "cause"),
    [
        (None, 0, "no list has come on /objects"),
        (pose_array(0, []), 0, ""),
        (pose_array(0, [A, (math.nan, 0, 0), (0, math.inf, 0)]), 1, "NaN pose"),
        (pose_array(0, [(i, 0, 0) for i in range(64)]), 64, ""),
        (pose_array(0, [(i, 0, 0) for i in range(65)]), 0, "more than 64"),
        (things(a=A), 0, "Say where its targets are"),
        (markers(marker(0, 1, A), marker(0, 2, B, frame="moon")), 1, "not join 'moon' to 'map'"),
    ],
)
def test_a_bad_list_gives_what_it_can_and_the_cause(message, count, cause):
    watch = Watch()
    assert len(watch.targets(message)) == count
    assert cause in watch.fault and bool(cause) == bool(watch.fault)


def test_cues_and_targets_are_joined_through_tf_once_it_has_come():
    watch = Watch("{topic: /objects, frame: map}", "{topic: /hand, cue: points}")
    watch.send("/objects", pose_array(0, [A], "table"))
    lost = watch.frame(ray(0, A, (1, 0, 0), "head"))
    assert (lost.foreign_frames, lost.targets.ids) == ((("hand", "head"),), ())
    turned = transform(0, "map", "head", z=2, orientation=quaternion(math.pi / 2))
    watch.send("/tf_static", tf(turned, transform(0, "map", "table", y=1)))
    frame = watch.frame(ray(0.05, A, (1, 0, 0), "head"))
    assert np.allclose(frame.values, [0, 1, 2, 0, 1, 0])
    assert np.allclose(frame.targets.poses[0, :3], B) and frame.targets.frame == "map"


@pytest.mark.parametrize(
    ("keys", "message", "values"),
    [
        ("cue: moves", make("geometry_msgs/Point", 1.0, 2.0, 3.0), [1, 2, 3]),
        ("cue: moves", make("geometry_msgs/Pose2D", 1.0, 2.0, 3.0), [1, 2, 0]),
        ('cue: moves, fields: ["poses[1]"]', pose_array(0, [A, B]), B),
        ("cue: points", place(0, A), [*A, 1, 0, 0]),
        ("cue: points", place(0, A, "camera_optical_frame"), [*A, 0, 0, 1]),
        ("cue: steers", twist(0, B, None), [0, 0, 0, *B]),
        ("cue: steers", twist(0, B), [0, 0, 0, *B]),
        (
            'cue: steers, fields: ["axes[1]", "axes[0]"]',
            make("sensor_msgs/Joy", header(0), np.float32([0.5, 1]), np.int32([])),
            [0, 0, 0, 1, 0.5, 0],
        ),
    ],
)
def test_a_cue_is_read_from_any_message_of_its_shape(keys, message, values):
    assert np.allclose(Watch(inputs=f"{{topic: /hand, {keys}}}").frame(message).values, values)


def test_a_gaze_frame_on_tf_looks_along_z_for_each_person():
    watch = Watch(inputs='{tf: [map, "gaze_{person}"], cue: points}')
    frames = watch.events(
        tf(transform(0, "map", "gaze_ann", 1), transform(0, "map", "gaze_bo")), "/tf"
    )
    assert {f.person: [*f.values] for f in frames} == {
        "ann": [1, 0, 0, 0, 0, 1],
        "bo": [0] * 5 + [1],
    }


def test_arriving_ends_the_episode_once_and_only_after_being_away():
    watch = Watch("{places: {a: [0, 0], b: [1, 0]}}", more="arrive: 0.1\n")
    path = [0.0, 0.05, 0.5, 0.95, 1.0, 0.89, 0.95, 0.5, 0.05]
    events = [e for x in path for e in watch.events(place(watch.seconds, (x, 0, 0)))]
    ends = [(e.arrived, e.episode) for e in events if isinstance(e, EpisodeEnd)]
    assert ends == [("b", 1), ("a", 2)]
    assert [e.episode for e in events if not isinstance(e, EpisodeEnd)] == [1] * 4 + [2] * 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("targets:", "intents: [a, b]\ntargets:", "Remove one of the two"),
        ("{topic: /objects}", "{topic: /a, tf: [b, c]}", "one of `topic`"),
        ("{topic: /objects}", "{tf: [map, cup]}", "cup_{target}"),
        ("{topic: /objects}", "{topic: /a, position: objects.centre}", "name={target}"),
        ("{topic: /objects}", "{places: {None: [0, 0]}}", "Rename it"),
        ("{topic: /objects}", "{places: {door: [1]}}", "like [4, 0.5, 0]"),
        (", cue: moves", "", "say what this input does"),
        ("cue: moves", "cue: move", "Did you mean 'moves'"),
        ("cue: moves}", "cue: points}\narrive: 1", "`cue: moves`"),
        ("right: 0", "right: 2", "must cost more"),
        ("{right: 0, wrong: 1}", "1", "an action for a target"),
        ("ask: 0.2", "ask: 0.2\nquestions: {a: {text: b}}", "makes the questions"),
    ],
)
def test_a_mistake_in_the_task_is_named_with_its_line(old, new, cause):
    with pytest.raises(QmindError, match=r"task, line \d") as refusal:
        parse_task(TASK.replace(old, new), "task")
    assert cause in str(refusal.value)
