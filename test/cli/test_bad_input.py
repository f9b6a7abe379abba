"""One message with the cause and the remedy, no traceback, and no file changed."""

import os
import pty
import signal

import numpy as np
import pytest
from support.bags import point, write_bag

TRAIN = "train person_0 person_1 --task task.yaml --out model.npz"
EVALUATE = "evaluate visitor --model model.npz"
REPLAY = "replay visitor --model model.npz --csv out.csv"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def refused(here, start_qmind):
    def check(line, *phrases):
        before, process = contents(here), start_qmind(line)
        out, err = process.communicate(timeout=60)
        assert (process.returncode, out) == (1, "")
        [message] = err.splitlines()
        assert message.startswith("qmind: ")
        for phrase in phrases:
            assert phrase in message
        assert contents(here) == before

    return check


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        (TRAIN, "person_1"),
        (TRAIN, "task.yaml"),
        (EVALUATE, "visitor"),
        (EVALUATE, "model.npz"),
        (REPLAY, "visitor"),
        (REPLAY, "model.npz"),
    ],
)
def test_a_missing_file_is_named(refused, line, missing):
    refused(line.replace(missing, "nowhere"), "nowhere", "Check the path")


@pytest.mark.parametrize(
    ("file", "right", "wrong", "phrases"),
    [
        ("task.yaml", "episode_gap", "episode_gab", ["line 3", "Did you mean 'episode_gap'"]),
        ("task.yaml", "/hand", "/hnad", ["/hnad", "Did you mean '/hand'"]),
        ("task.yaml", "[point]", "[piont]", ["piont", "Did you mean 'point'"]),
        ("task.yaml", "{left: 0,", "{lfet: 0,", ["lfet", "Did you mean 'left'"]),
        ("task.yaml", "right: 0, ", "", ["go_right", "no cost under 'right'"]),
        ("person_1.labels.csv", "ahead", "ahaed", ["labels.csv, line 4", "Did you mean 'ahead'"]),
    ],
    ids=["key", "topic", "field", "intent_of_a_cost", "hole_in_the_costs", "intent_of_a_label"],
)
def test_a_slip_in_a_file_leaves_the_old_model_whole(here, refused, file, right, wrong, phrases):
    (here / file).write_text((here / file).read_text().replace(right, wrong))
    refused(TRAIN, *phrases)


@pytest.mark.parametrize("line", [EVALUATE, REPLAY])
def test_a_model_of_a_newer_format_asks_for_an_upgrade(refused, line):
    np.savez("model.npz", **{**np.load("model.npz"), "format_version": 99})
    refused(line, "version 99", "Upgrade")


def test_a_bag_without_the_topic_leaves_no_part_of_a_replay(here, refused):
    write_bag(here / "other", [("/foot", 0, point(0, 1.0))])
    (here / "out.csv").write_text("kept")
    refused("replay other --model model.npz --csv out.csv --out results", "no topic /hand")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        (f"{TRAIN} --out task.yaml", "something else"),
        (f"{TRAIN} --out visitor", "a folder"),
        (f"{TRAIN} --out task.yaml/model.npz", "not a folder"),
        (f"{TRAIN} --report model.npz", "something else"),
        (f"{TRAIN} --variant bays", "Did you mean 'bayes'"),
        (f"{EVALUATE} --report model.npz", "something else"),
        (f"{REPLAY} --csv visitor.labels.csv", "its labels"),
        (f"{REPLAY} --csv visitor/visitor.mcap", "a bag"),
        (f"{REPLAY} --csv {'x' * 300}.csv", "too long"),
        (f"{REPLAY} --out visitor", "never replaced"),
    ],
    ids=lambda value: value[-24:],
)
def test_an_option_that_would_lose_data_or_work_is_refused(here, qmind, line, phrase):
    before, result = contents(here), qmind(line)
    assert result.status == 1
    assert phrase in result.err
    assert contents(here) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_at_the_progress_bar_leaves_the_old_model_whole(
    here, start_qmind, monkeypatch, stop
):
    monkeypatch.setenv("TERM", "xterm")
    before, (screen, terminal), shown = contents(here), pty.openpty(), b""
    process = start_qmind(f"{TRAIN} --seed 1 --jobs 1", stderr=terminal)
    os.close(terminal)
    while b"Trying the variants" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(stop)
    process.communicate(timeout=60)
    assert process.returncode == 128 + stop
    assert b"Traceback" not in os.read(screen, 65536)
    assert contents(here) == before
    os.close(screen)
