"""Training on data as people really bring it: copied, lopsided, renamed and compressed."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from support.bags import START_NS, point, write_bag, write_labels
from support.models import RATE, TASK

from qmind_ros.bags import reader
from qmind_ros.bags.reader import Bag
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.model.storage import load_model

QUICK = "--task task.yaml --out new.npz --variant raw-bayes"


def copy_part(source, target, first=0, shift=0.0, **options):
    """The messages from the `first` on, with their labels, recorded `shift` seconds later."""
    with Bag(source) as bag:
        rows = [((t - START_NS) / 1e9 + shift, m.point) for _, t, m in bag.messages(["/hand"])]
    messages = [("/hand", t, point(t, p.x, p.y, p.z)) for t, p in rows[first:]]
    labels = [line.split(",") for line in Path(f"{source}.labels.csv").read_text().split()[1:]]
    moved = [(float(a) + shift, float(b) + shift, intent) for a, b, intent in labels]
    stamps = [(1.7e9 + a, 1.7e9 + b, intent) for a, b, intent in moved if b > rows[first][0]]
    write_labels(write_bag(Path(target), messages, **options), stamps)


@pytest.mark.parametrize(("first", "shift", "repeats"), [(0, 0, 12), (125, 1000, 6)])
def test_repeated_episodes_count_once_and_are_not_a_new_person(qmind, first, shift, repeats):
    copy_part("person_0", "again", first, shift)
    result = qmind(f"train person_0 again {QUICK}")
    assert f"again: {repeats} episodes repeat those of person_0" in result.err
    assert "On held-out episodes (12 episodes in 1 bag" in result.out


def test_evaluate_says_which_bags_it_was_trained_on(qmind):
    copy_part("person_1", "renamed", first=100, shift=50)
    notes = qmind("evaluate renamed visitor --model model.npz --no-report").err
    assert "was trained on renamed (" in notes
    assert "visitor" not in notes


def test_a_disk_that_fills_leaves_both_old_files(here, qmind, monkeypatch):
    for failing in range(2):
        for name in ("new.npz", "new.html"):
            (here / name).write_text("old")
        flushes = iter(range(2))

        def fsync(_, flushes=flushes, failing=failing):
            if next(flushes) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fsync)
        result = qmind(f"train person_0 {QUICK}")
        assert (result.status, "No space" in result.err) == (1, True)
        assert [path.read_text() for path in here.glob("*new.*")] == ["old"] * 2


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_files_in_a_folder_are_a_bag_each(here, qmind, first):
    (here / "person").mkdir()
    for number, name in enumerate(("person_0", "person_1", "visitor"), first):
        shutil.copy(next((here / name).glob("*.mcap")), here / "person" / f"person_{number}.mcap")
    assert "holds 3 bags" in qmind("inspect person").err


def test_a_compressed_bag_is_unpacked_once(qmind, monkeypatch):
    copy_part("person_0", "packed", compression=(CompressionMode.FILE, CompressionFormat.ZSTD))
    unpacked, unpack = [], reader.unpack_file
    monkeypatch.setattr(reader, "unpack_file", lambda *a: unpacked.append(a[1]) or unpack(*a))
    assert qmind(f"train packed {QUICK}").status == 0
    assert [path.exists() for path in unpacked] == [False]


def test_a_name_is_the_same_however_its_accent_is_encoded(here, qmind):
    task = TASK.replace("left", "caf\u00e9").replace("{caf\u00e9: 0", "{cafe\u0301: 0")
    (here / "task.yaml").write_text(task, encoding="utf-8")
    labels = here / "person_0.labels.csv"
    labels.write_text(labels.read_text().replace("left", "cafe\u0301"), encoding="utf-8")
    assert qmind(f"train person_0 {QUICK}").status == 0
    assert load_model("new.npz").task.intents[0] == "caf\u00e9"


def test_a_count_that_may_hold_a_thousands_mark_is_refused(here, qmind):
    rows = ["first;first_value;second;second_value;count", "a;1;b;1;1.200", "a;1;b;2;300"]
    (here / "counts.csv").write_text("\n".join([*rows, "a;2;b;1;200", "a;2;b;2;100"]))
    assert "could mean 1200 or 1.200" in qmind("questions counts.csv").err


def write_lopsided(signal):
    """400, 12 and 12 episodes, in whose first ten frames nothing tells the intents apart."""
    random, messages, rows = np.random.default_rng(0), [], []
    intents = random.permutation(np.repeat([0, 1, 2], [400, 12, 12]))
    for episode, intent in enumerate(intents):
        moved = np.maximum(np.arange(20) - 10, 0)[:, None] * np.eye(3)[intent] * (intent > 0)
        times = 3 * episode + np.arange(20) / RATE
        places = random.normal(signal * moved, 0.1).tolist()
        messages += [("/hand", t, point(t, *at)) for t, at in zip(times, places, strict=True)]
        rows.append((times[0], times[0] + 1, ("left", "right", "ahead")[intent]))
    write_labels(write_bag(Path("lopsided"), messages), rows)


def test_confidence_with_no_evidence_is_the_base_rate(qmind):
    write_lopsided(signal=0.1)
    qmind("train lopsided --task task.yaml --out new.npz --variant full")
    frames = list(np.random.default_rng(1).normal(0, 0.1, (50, 1, 3)))
    traces = trace_episodes(load_model("new.npz").ensemble, [np.full((1, 3), np.nan), *frames])
    usual = [trace.probs[0, 0] for trace in traces]
    assert usual[0] == pytest.approx(400 / 424)
    assert np.mean(usual) == pytest.approx(400 / 424, abs=0.02)


def test_the_summary_names_intents_that_never_get_their_action(qmind):
    write_lopsided(signal=0.0)
    assert "Never given its action: right, ahead" in qmind(f"train lopsided {QUICK}").err
