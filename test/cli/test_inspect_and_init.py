import json
import math
import subprocess
import sys

import pytest
from support.bags import joint_state, label, make, point, scan, write_bag, write_labels
from support.sensing import ramp, task_text, times

from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.survey import survey_layout
from qmind_ros.cli.main import main
from qmind_ros.model.task import read_task


@pytest.fixture
def bag(tmp_path):
    messages = [*ramp(0, 2), ("/hand", 2, point(2, math.nan)), *ramp(5, 6)]
    path = write_bag(tmp_path / "bag", messages)
    write_labels(path, [(0, 2, "give"), (1, 1.5, "Give"), (5, 99, "take")])
    return path


def inspect(capsys, *words):
    status = main(["inspect", *map(str, words), "--json"])
    return status, json.loads(capsys.readouterr().out)


def task_file(bag, inputs="hand: {topic: /hand}"):
    (path := bag.with_name("task.yaml")).write_text(task_text(inputs))
    return path


def test_inspect_shows_rates_gaps_invalid_values_and_labelled_time(capsys, bag):
    status, report = inspect(capsys, bag)
    assert status == 0
    assert report["topics"]["/hand"] == {
        "type": "geometry_msgs/msg/PointStamped",
        "messages": 31,
        "rate": 10,
        "gaps": 1,
        "longest_gap": 3,
        "invalid": 1,
        "invalid_fields": ["point.x"],
        "unreadable": None,
    }
    assert report["labelled_seconds"] == {"give": 2, "take": 0.9}


def test_inspect_counts_label_messages(capsys, tmp_path):
    labels = [("/label", 0.5, label(0.5, "give")), ("/label", 1.5, label(1.5, ""))]
    _, report = inspect(capsys, write_bag(tmp_path / "bag", ramp(0, 3) + labels))
    assert report["labelled_seconds"] == {"give": 1}


def test_inspect_with_a_task_counts_frames_and_episodes(capsys, bag):
    status, report = inspect(capsys, bag, "--task", task_file(bag))
    assert (status, report["problems"]) == (0, [])
    assert (report["task"]["frames"], report["task"]["episodes"]) == (31, 2)
    assert report["labelled_seconds"] == {"give": 2.1, "take": 1}


@pytest.mark.parametrize(
    ("topic", "rows", "told"),
    [
        ("/hands", [(0, 1, "give")], "no topic /hands"),
        ("/hand", [(0, 1, "wave")], "line 2"),
        ("/hand", [], "no labelled frames"),
    ],
)
def test_inspect_with_a_task_says_what_would_stop_training(capsys, bag, topic, rows, told):
    write_labels(bag, rows)
    assert main(["inspect", str(bag), "--task", str(task_file(bag, f"a: {{topic: {topic}}}"))]) == 1
    assert told in capsys.readouterr().out.partition("Stops training: ")[2]


def test_inspect_prints_names_as_text(capsys, bag):
    write_labels(bag, [(0, 1, "[/bold]:smile:\x1b[2J")])
    assert main(["inspect", str(bag)]) == 0
    assert "[/bold]:smile:?[2J" in capsys.readouterr().out


def test_inspect_imports_neither_numba_nor_matplotlib(bag):
    words = ["-X", "importtime", "-m", "qmind_ros", "inspect", bag, "--task", task_file(bag)]
    result = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "matplotlib"}


def init(source, out):
    assert main(["init", str(source), "--out", str(out)]) == 0
    task = read_task(out)
    layout = survey_layout([source], task)
    return task, layout, read_recording(source, task, layout)


def test_init_writes_a_task_that_reads_the_bag(tmp_path):
    messages = ramp(0, 1, topic="/humans/bodies/x1/point") + ramp(
        0, 1, topic="/humans/bodies/x2/point"
    )
    for t in times(0, 1):
        messages += [
            ("/joint_states", t, joint_state(t, ["a: b", "no"], [1, 2])),
            ("/scan", t, scan(t, [1] * 20)),
            ("/speech", t, make("std_msgs/String", "hello")),
        ]
    path = write_bag(tmp_path / "bag", messages)
    write_labels(path, [(0, 0.4, "hand #1"), (0.5, 1, "né: {x}")])
    task, layout, recording = init(path, tmp_path / "task.yaml")
    assert tuple(task.intents) == ("hand #1", "né: {x}")
    assert layout.input_names == ("bodies_point", "joint_states", "scan")
    assert [episode.person for episode in recording.episodes] == ["x1", "x2"]
    assert recording.warnings == []


def test_init_keeps_an_existing_file(capsys, bag):
    before = (path := task_file(bag)).read_text()
    assert main(["init", str(bag), "--out", str(path)]) == 1
    assert "--force" in capsys.readouterr().err
    assert path.read_text() == before


@pytest.mark.parametrize(
    "name",
    [
        "hri_engagement/2p_AA_FV_eng_1",
        "field/imu_pose_v2",
        "field/tilt_laser_ros1.bag",
        "field/custom_types_lz4.mcap",
        "field/all_types",
    ],
)
def test_init_writes_a_task_that_reads_a_real_bag(real_data, tmp_path, name):
    _, _, recording = init(real_data / "bags" / name, tmp_path / "task.yaml")
    assert len({each.person for each in recording.episodes}) == (2 if "2p" in name else 1)


def test_inspect_reads_every_real_bag(capsys, real_data):
    bags = [*real_data.glob("bags/field/*"), *real_data.glob("bags/rosbag2/*")]
    statuses = {path.name: main(["inspect", str(path)]) for path in bags}
    assert {name for name, status in statuses.items() if status} == {"not_ros.mcap"}
    assert "does not define custom_message/msg/SkeletonList" in capsys.readouterr().out
