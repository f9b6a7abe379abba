import csv
import shutil
import sqlite3
from collections import defaultdict

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.bags import STORE, at, float_array, label, write_bag
from support.sensing import by_arrival, ramp, task_with, times

from qmind_ros.bags.finding import parse_sources
from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import read_recording
from qmind_ros.bags.source import BagSource
from qmind_ros.bags.survey import survey_layout
from qmind_ros.errors import QmindError

STORAGES = pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
GRIP = "float64 force\nGrain grain\n"


def read_x(path):
    with Bag(path) as bag:
        return [message.point.x for _, _, message in bag.messages(["/hand"])], bag.warnings


def storage_of(bag):
    return next(path for path in bag.iterdir() if path.name != "metadata.yaml")


def bulky(end):
    """Enough other data that MCAP needs several chunks."""
    noise = np.random.default_rng(0)
    return by_arrival(
        ramp(0, end), [("/big", t, float_array(noise.random(8000))) for t in times(0, end)]
    )


def edit(bag, *statements):
    database = sqlite3.connect(storage_of(bag))
    database.executescript(";".join(statements))
    database.close()


@STORAGES
@pytest.mark.parametrize("mode", [None, "FILE", "MESSAGE"])
def test_bag_is_read_in_every_storage_and_compression(tmp_path, storage, mode):
    compression = mode and (CompressionMode[mode], CompressionFormat.ZSTD)
    path = write_bag(tmp_path / "bag", ramp(0, 1), storage, compression)
    path = path.rename(tmp_path / "odd name?#%")
    assert read_x(path) == read_x(storage_of(path)) == (times(0, 1), [])


@STORAGES
def test_topics_written_one_after_the_other_come_in_time_order(tmp_path, storage):
    messages = sorted(bulky(6), key=lambda each: each[0])
    with Bag(write_bag(tmp_path / "bag", messages, storage)) as bag:
        received = [received_ns for _, received_ns, _ in bag.messages(["/big", "/hand"])]
    assert received == [at(t) for t in times(0, 6) for _ in range(2)]


@STORAGES
def test_metadata_whose_qos_differs_from_the_storage_files_hides_nothing(tmp_path, storage):
    metadata = write_bag(tmp_path / "bag", ramp(0, 1), storage) / "metadata.yaml"
    changed = metadata.read_text().replace("profiles: []", 'profiles: "- history: 3\\n  depth: 0"')
    assert changed != metadata.read_text()
    metadata.write_text(changed)
    assert read_x(metadata.parent) == (times(0, 1), [])


@STORAGES
def test_renamed_storage_file_is_read(tmp_path, storage):
    file = storage_of(write_bag(tmp_path / "bag", ramp(0, 1), storage))
    file.rename(file.with_stem("monday"))
    assert read_x(file.parent) == (times(0, 1), [])


@STORAGES
def test_split_bag_with_no_metadata_is_read_in_time_order(tmp_path, storage):
    (folder := tmp_path / "bag").mkdir()
    for piece in (2, 10):
        file = storage_of(write_bag(tmp_path / f"p{piece}", ramp(piece, piece + 1), storage))
        shutil.copy(file, folder / f"bag_{piece}{file.suffix}")
    (folder / f"bag_11{file.suffix}").touch()
    (source,) = parse_sources([str(folder)])
    values, warnings = read_x(source)
    assert values == times(2, 3) + times(10, 11)
    assert "no readable metadata.yaml" in warnings[0]


def humble_bag(folder):
    store = get_typestore(Stores.EMPTY)
    store.register(STORE.fielddefs)
    store.register(get_types_from_msg("float32 size", "my_msgs/msg/Grain"))
    store.register(get_types_from_msg(GRIP, "my_msgs/msg/Grip"))
    grip = store.types["my_msgs/msg/Grip"](2.0, store.types["my_msgs/msg/Grain"](3.0))
    messages = [
        ("/label", 0, label(0, "take")),
        *ramp(0, 1),
        *(("/grip", t, grip) for t in times(0, 1)),
    ]
    path = write_bag(folder / "bag", messages, "sqlite3", store=store)
    edit(path, "DROP TABLE message_definitions")
    return path


def first_episode(source, inputs="hand: {topic: /hand}"):
    task = task_with(inputs)
    return read_recording(source, task, survey_layout([source], task)).episodes[0]


def test_standard_and_own_types_need_no_definitions_and_an_unknown_one_has_no_effect(tmp_path):
    assert first_episode(humble_bag(tmp_path)).labels.tolist() == [1] * 10


def test_needed_custom_type_is_named_and_can_be_given(tmp_path):
    path, inputs = humble_bag(tmp_path), "grip: {topic: /grip}"
    with pytest.raises(QmindError, match=r"my_msgs/msg/Grip.*--msg"):
        first_episode(path, inputs)
    (folder := tmp_path / "my_msgs" / "msg").mkdir(parents=True)
    (folder / "Grip.msg").write_text(GRIP, newline="\r\n")
    with pytest.raises(QmindError, match=r"Grain\.msg"):
        first_episode(BagSource(path, None, (folder / "Grip.msg",)), inputs)
    (folder / "Grain.msg").write_text("float32 size")
    episode = first_episode(BagSource(path, None, (folder.parent,)), inputs)
    assert episode.values[0].tolist() == [2, 3]


@pytest.mark.parametrize("definition", ["float64 $%", "Grip inner"])
def test_definition_that_is_not_valid_is_refused(tmp_path, definition):
    (file := tmp_path / "Grip.msg").write_text(definition)
    with pytest.raises(QmindError, match=r"not valid|contains itself"):
        first_episode(BagSource(humble_bag(tmp_path), None, (file,)), "grip: {topic: /grip}")


def test_unreadable_topic_that_is_not_needed_has_no_effect(tmp_path):
    path = write_bag(tmp_path / "bag", bulky(1), "sqlite3")
    edit(
        path,
        "UPDATE message_definitions SET encoded_message_definition = '%$' "
        "WHERE topic_type LIKE '%Array'",
        "UPDATE topics SET serialization_format = 'json', offered_qos_profiles = '{' "
        "WHERE name = '/big'",
    )
    assert read_x(path) == (times(0, 1), [])


def test_damaged_message_is_left_out_and_reported(tmp_path):
    path = write_bag(tmp_path / "bag", ramp(0, 1), "sqlite3")
    edit(path, "UPDATE messages SET data = substr(data, 1, 20 * (id - 1)) WHERE id <= 2")
    values, (warning,) = read_x(path)
    assert values == times(0, 1)[2:]
    assert "2 messages on /hand are damaged" in warning


@pytest.mark.parametrize(
    ("storage", "mode"), [("mcap", None), ("mcap", "STORAGE"), ("mcap", "FILE"), ("sqlite3", None)]
)
@pytest.mark.parametrize("share", [0.45, 0.9])
def test_recording_that_was_cut_off_gives_what_is_whole_and_reports_the_loss(
    tmp_path, storage, mode, share
):
    compression = mode and (CompressionMode[mode], CompressionFormat.ZSTD)
    file = storage_of(write_bag(tmp_path / "bag", bulky(6), storage, compression))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    values, warnings = read_x(file)
    assert values == times(0, 6)[: len(values)]
    assert 60 * share - 6 < len(values) < 60
    assert "cut off" in warnings[0]


def test_mcap_cut_at_any_byte_is_read_without_a_crash(tmp_path):
    whole = storage_of(write_bag(tmp_path / "bag", ramp(0, 1))).read_bytes()
    counts = []
    for size in range(8, len(whole), 23):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        with Bag(tmp_path / "cut.mcap") as bag:
            counts.append(len(list(bag.messages(bag.topics))))
    assert counts == sorted(counts)
    assert set(counts) == set(range(11))


def test_damaged_chunk_is_left_out_and_reported(tmp_path):
    compression = CompressionMode.STORAGE, CompressionFormat.ZSTD
    file = storage_of(write_bag(tmp_path / "bag", bulky(6), compression=compression))
    content = bytearray(file.read_bytes())
    content[content.index(b"\x28\xb5\x2f\xfd")] = 0
    file.write_bytes(content)
    values, (warning,) = read_x(file)
    assert 0 < len(values) < 60
    assert "damaged chunk" in warning


def test_messages_left_in_the_log_of_a_killed_recorder_are_read(tmp_path):
    path = write_bag(tmp_path / "bag", ramp(0, 1), "sqlite3")
    recorder = sqlite3.connect(storage_of(path))
    recorder.executescript(
        "PRAGMA journal_mode = WAL; INSERT INTO messages (topic_id, timestamp, data) "
        "SELECT topic_id, timestamp + 1000000000, data FROM messages"
    )
    killed = shutil.copytree(path, tmp_path / "killed")
    recorder.close()
    before = {file: file.read_bytes() for file in killed.iterdir()}
    values, (warning,) = read_x(killed)
    assert values == times(0, 1) * 2
    assert "cut off" in warning
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


@STORAGES
@pytest.mark.parametrize("mode", [None, "FILE"])
def test_read_only_bag_is_read_and_never_changed(tmp_path, storage, mode):
    compression = mode and (CompressionMode[mode], CompressionFormat.ZSTD)
    path = write_bag(tmp_path / "bag", ramp(0, 1), storage, compression)
    if storage == "sqlite3" and not mode:
        edit(path, "PRAGMA journal_mode = WAL")
    entries = [path, *path.iterdir()]
    for entry in entries:
        entry.chmod(0o555)
    # A folder's time changes if a file is ever made in it, even by root.
    before = [entry.stat().st_mtime_ns for entry in entries]
    assert read_x(path) == (times(0, 1), [])
    assert [entry.stat().st_mtime_ns for entry in entries] == before
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (None, "no bag at"),
        (b"", "not a rosbag"),
        (b"start,end", "not a rosbag"),
        (b"SQLite format 3\0" + bytes(200), "damaged"),
        (b"#ROSBAG V2.0\n", "rosbag reindex"),
    ],
)
def test_file_that_is_no_bag_is_refused(tmp_path, content, told):
    if content is not None:
        (tmp_path / "bag.db3").write_bytes(content)
    with pytest.raises(QmindError, match=told):
        read_x(tmp_path / "bag.db3")


def test_words_name_bags_intents_and_folders_of_bags(tmp_path):
    first, second = (write_bag(tmp_path / "all" / name, ramp(0, 1)) for name in ("a", "b=c"))
    both = [BagSource(first), BagSource(second)]
    assert parse_sources([str(first), f"{first}.labels.csv", str(second), f"{first}/"]) == both
    assert parse_sources([str(tmp_path / "all")]) == both
    assert parse_sources([f"{second}=give"]) == [BagSource(second, "give")]
    with pytest.raises(QmindError, match="given twice"):
        parse_sources([f"{first}=give", f"{first}=take"])


def test_relative_topic_is_found_in_the_bags_namespace(tmp_path):
    path = write_bag(tmp_path / "bag", ramp(0, 1, topic="/robot/hand"))
    assert len(first_episode(path, "hand: {topic: hand}").values) == 10


def test_unknown_topic_and_changed_type_are_refused(tmp_path):
    path, task = write_bag(tmp_path / "bag", ramp(0, 1)), task_with()
    with pytest.raises(QmindError, match=r"no topic /hands\. Did you mean '/hand'"):
        first_episode(path, "hand: {topic: /hands}")
    other = write_bag(tmp_path / "other", [("/hand", 0, float_array([1]))])
    with pytest.raises(QmindError, match="is a std_msgs/msg/Float64MultiArray"):
        read_recording(other, task, survey_layout([path], task))


def test_input_that_one_bag_lacks_is_missing_data_with_a_warning(tmp_path):
    task = task_with("hand: {topic: /hand}, foot: {topic: /foot}")
    whole = write_bag(tmp_path / "whole", ramp(0, 1) + ramp(0, 1, topic="/foot"))
    partial = write_bag(tmp_path / "partial", ramp(0, 1))
    recording = read_recording(partial, task, survey_layout([partial, whole], task), "give")
    assert np.isnan(recording.episodes[0].values).sum(axis=0).tolist() == [0, 0, 0, 10, 10, 10]
    assert "'foot' is missing throughout" in recording.warnings[0]


def test_every_real_bag_gives_its_counts(real_data):
    expected = defaultdict(dict, {"rosbag2/v4_empty": {}})
    for row in csv.DictReader((real_data / "bags" / "expected.csv").read_text().splitlines()):
        expected[row["bag"]][row["topic"]] = int(row["messages"])
    for name, counts in expected.items():
        with Bag(real_data / "bags" / name) as bag:
            assert {topic: each.count for topic, each in bag.topics.items() if each.count} == counts
            assert len(list(bag.serialized(counts))) == sum(counts.values()), name


def test_mcap_that_is_not_ros_is_refused(real_data):
    with pytest.raises(QmindError, match="not a ROS recording"):
        read_x(real_data / "bags" / "field" / "not_ros.mcap")


@pytest.mark.parametrize(
    ("name", "inputs", "width"),
    [
        ("imu_pose_v2", "imu: {topic: /imu}, pose: {topic: /pose}", 21),
        ("joint_states_ros1.bag", "arm: {topic: /fake_joints_state, joints: [joint_1]}", 1),
        ("tilt_laser_ros1.bag", "scan: {topic: /scan}, tilt: {tf: [tilt_base, laser]}", 17),
        ("custom_types_lz4.mcap", "it: {topic: /vehicle/status}", None),
    ],
)
def test_real_bag_gives_frames(real_data, name, inputs, width):
    values = first_episode(real_data / "bags" / "field" / name, inputs).values
    assert len(values) > 5
    assert values.shape[1] == (width or values.shape[1])
    assert np.isfinite(values).mean() > 0.95
