"""Bags as they really come: other clocks, other robots, other units. And `qmind export`."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import Reader
from support import targets
from support.bags import (
    episode_end,
    float_array,
    joint_state,
    label,
    point,
    tf,
    transform,
    write_bag,
    write_labels,
)
from support.sensing import by_arrival, task_text, times
from support.trackers import TURNS, changing_places, scene, side

from qmind_ros.bags.message_types import _parse
from qmind_ros.cli.main import main

HAND = scene("/hand", lambda t: point(t, side(t)))
KEYS = [("/qmind/label", start, label(start, intent)) for start, _, intent in TURNS]


def exported(qmind, messages, rows=None, inputs="hand: {topic: /hand}"):
    bag = write_bag(Path("bag"), by_arrival(messages))
    if rows:
        write_labels(bag, rows)
    Path("own.yaml").write_text(task_text(inputs))
    result = qmind("export bag --task own.yaml --csv frames.csv")
    return result.err if result.status else table("frames.csv")


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def wrongly_labelled(rows):
    return sum(row["label"] != ("give", "take")[float(row["hand.point.x"]) > 0] for row in rows)


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize(("error", "jump"), [(-3, 0), (1, 0), (-8, 0), (0, 4)])
def test_labels_fit_a_sensor_whose_clock_is_off_and_a_recorder_that_jumps(
    qmind, error, jump, has_file
):
    def recorded(t):
        return t + jump * (t >= 12)

    hand = [("/hand", recorded(t), point(t + error, side(t))) for t in times(0, 24)]
    spans = [(recorded(start), recorded(start) + 4, intent) for start, _, intent in TURNS]
    keys = [("/qmind/label", start, label(start, intent)) for start, _, intent in spans]
    rows = exported(qmind, hand, spans) if has_file else exported(qmind, hand + keys)
    assert (len(rows), wrongly_labelled(rows)) == (240, 0)


@pytest.mark.parametrize(
    ("end", "told"), [(4000, "in milliseconds"), (10**5, "in microseconds|long after")]
)
def test_labels_in_another_unit_are_refused(qmind, end, told):
    assert re.search(told, exported(qmind, HAND, [(0, end, "give")]))


def test_labels_in_a_json_cell_are_named_as_such(qmind):
    Path("bag.labels.csv").write_text('id,label\n1,"[{""start"": 0, ""end"": 4}]"\n')
    assert "as JSON" in exported(qmind, HAND)


@pytest.mark.parametrize("ours", ["", "/robot_1"])
def test_another_robots_labels_and_episode_ends_do_not_count(qmind, ours):
    own = [(ours + topic, *rest) for topic, *rest in HAND + KEYS]
    other = [("/robot_2/hand", 0, point(0, 0)), ("/robot_2/qmind/label", 2, label(2, "take"))]
    other.append(("/robot_2/qmind/episode_end", 9, episode_end(9)))
    rows = exported(qmind, own + other, inputs=f"hand: {{topic: {ours}/hand}}")
    assert (wrongly_labelled(rows), {row["episode"] for row in rows}) == (0, {"1"})


def test_the_remedy_for_tf_on_another_clock_works(qmind):
    base = scene("/tf", lambda t: tf(transform(t - 1e6, "room", "base", t)))
    messages, inputs = (
        base + scene("/c", lambda t: float_array([t])),
        "c: {topic: /c}, b: {tf: [room, base]",
    )
    assert "give 'b' `stamp: received`" in exported(qmind, messages, inputs=inputs + "}")
    Path("own.yaml").write_text(task_text(inputs + ", stamp: received}"))
    assert qmind("export bag --task own.yaml --csv frames.csv").status == 0
    values = [[float(row["c.data[0]"]), float(row["b.position.x"])] for row in table("frames.csv")]
    np.testing.assert_allclose(values, [[t, t] for t in times(0, 24)], atol=1e-5)


def test_exported_labels_can_be_mended_and_read_again_and_names_stay_text(qmind):
    hand = [(topic, t, point(t, np.nan if t == 1 else side(t))) for topic, t, _ in HAND]
    write_bag(Path("bag"), by_arrival(hand, [*KEYS, ("/qmind/label", 22, label(22, "=sum"))]))
    actions = "actions: {go: {give: 0, otherwise: 1}, stay: {give: 1, otherwise: 0}}"
    task = f'intents: [give, take, "=sum"]\ninputs: {{hand: {{topic: /hand}}}}\n{actions}'
    Path("own.yaml").write_text(task)
    assert qmind("export bag --task own.yaml --csv before.csv --labels").status == 0
    assert [row["intent"] for row in table("bag.labels.csv")] == [*["give", "take"] * 3, "'=sum"]
    assert "never replaced" in qmind("export bag --task own.yaml --labels").err
    qmind("export bag --task own.yaml --csv after.csv")
    assert table("before.csv") == table("after.csv")
    assert table("after.csv")[10]["hand.point.x"] == ""


def skeletons(t):
    return targets.marker_array(t, {100 + joint: (side(t), joint, 1) for joint in range(32)})


@pytest.mark.parametrize(
    ("messages", "written"),
    [
        (scene("/bodies", changing_places), "bodies[track_id={person}]"),
        (scene("/tracker", skeletons), "markers[id/100={person}].pose.position"),
        (scene("hand-left", lambda t: point(t, t)), "/hand_left"),
        (scene("/tf", lambda t: tf(transform(t, "camera", "gaze_ab", 1, t))), "looks_at: ["),
    ],
)
def test_init_finds_people_and_geometry_and_its_hints_are_valid(qmind, messages, written):
    write_labels(write_bag(Path("bag"), messages), TURNS)
    assert qmind("init bag --out own.yaml").status == 0
    text = Path("own.yaml").read_text()
    assert written in text
    Path("own.yaml").write_text(
        re.sub(r"^# (deadline|fallback|max_e|questions|  first)", r"\1", text, flags=re.M)
    )
    assert "Nothing in this bag stops training" in qmind("inspect bag --task own.yaml").out


NAMES = st.text("aZ1_-. /{}:#é", min_size=1, max_size=6)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(NAMES, st.lists(NAMES, min_size=1, max_size=3, unique=True), NAMES, NAMES)
@example("arm", [" "], "a", "b")
@example("arm", ["elbow ", "wrist"], "a", "b")
def test_the_task_of_init_is_always_accepted(tmp_path_factory, topic, joints, parent, child):
    folder = tmp_path_factory.mktemp("init")
    messages = [
        message
        for t in times(0, 1)
        for message in (
            (topic, t, joint_state(t, joints, [t] * len(joints))),
            ("/tf", t, tf(transform(t, parent, child, t))),
            ("/hand", t, point(t, t)),
        )
    ]
    bag, task = write_bag(folder / "bag", messages), str(folder / "task.yaml")
    assert main(["init", str(bag), "--out", task]) == 0
    assert main(["export", str(bag), "--task", task, "--csv", str(folder / "frames.csv")]) == 0


def test_a_pattern_may_have_an_intent_and_replay_records_the_nodes_qos(qmind):
    assert "24 episodes" in qmind("evaluate person_*=left --model model.npz --no-report").out
    qmind("replay visitor --model model.npz --out results")
    with Reader("results") as bag:
        offered = {c.topic: c.ext.offered_qos_profiles[0].durability.name for c in bag.connections}
    assert (offered["/qmind/active"], offered["/qmind/belief"]) == ("TRANSIENT_LOCAL", "VOLATILE")


def test_an_idl_schema_with_includes_is_read():
    def file(name, body, top=""):
        module = f"module a {{ module msg {{ struct {name} {{ {body} }}; }}; }};\n"
        return f"{'=' * 80}\nIDL: a/msg/{name}\n{top}{module}"

    text = file("Outer", "a::msg::Inner inner;", '#include "a/msg/Inner.idl"\n') + file(
        "Inner", "double x;"
    )
    assert set(_parse("a/msg/Outer", text)) == {"a/msg/Outer", "a/msg/Inner"}
