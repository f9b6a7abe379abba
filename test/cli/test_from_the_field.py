"""Bags of a robot at work: outcomes and answers as labels, and what `evaluate` makes of them."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import targets
from support.bags import STORE, at, point, write_bag, write_labels
from support.models import FRAMES, INTENTS, PAUSE, RATE, TASK, reach, write_reaches

from qmind_ros.bags.recording import read_recording
from qmind_ros.decision.events import ANSWERED, Commitment, Outcome, Place, Question
from qmind_ros.errors import QmindError
from qmind_ros.messages.results import TOPICS, MessageMaker
from qmind_ros.model.storage import load_model
from qmind_ros.model.task import parse_task

MAKER = MessageMaker(STORE.types.__getitem__, np.array)
LIVE = 40  # the node had seen this many episodes before the recording began


def said(seconds, event):
    return (
        f"/qmind/{TOPICS[type(event)][0]}",
        seconds,
        MAKER.event(event._replace(stamp_ns=at(seconds))),
    )


def commitment(episode, action):
    return said(episode * PAUSE + 0.5, Commitment(0, "", LIVE + episode, 0.5, action))


def dialogue(episode, answer):
    question = Question(0, episode + 1, "", LIVE + episode, "ask", "Which?", INTENTS, 5.0)
    closed = question._replace(state=ANSWERED, answer=answer)
    return [said(episode * PAUSE + 0.3, question), said(episode * PAUSE + 0.8, closed)]


def write_work(events, episodes=6):
    random, messages = np.random.default_rng(0), []
    for episode in range(episodes):
        times = episode * PAUSE + np.arange(FRAMES) / RATE
        path = reach(random, episode % 3).tolist()
        messages += [("/hand", t, point(t, *xyz)) for t, xyz in zip(times, path, strict=True)]
    return write_bag(Path("work"), sorted(messages + events, key=lambda message: message[1]))


def labels_of(bag, model):
    recording = read_recording(bag, model.task, model.layout)
    names = [*recording.names, "-"]
    return [
        "/".join(dict.fromkeys(names[z] for z in e.labels)) for e in recording.episodes
    ], recording


def test_outcomes_and_answers_label_what_the_label_file_leaves_open(here):
    bag = write_work(
        [
            said(2, Outcome(0, intent="left")),
            commitment(1, "go_right"),
            said(7, Outcome(0, episode=LIVE + 1)),  # late, while the next episode runs
            *dialogue(2, "ahead"),
            *dialogue(3, "right"),
            commitment(3, "go_right"),
            said(11, Outcome(0, wrong=True)),
            said(14, Outcome(0, intent="left")),
            said(17, Outcome(0, intent="backwards")),
            said(17.5, Outcome(0, episode=7, intent="left")),
        ]
    )
    write_labels(bag, [(12, 13, "right")])
    labels, recording = labels_of(bag, load_model("model.npz"))
    assert labels == ["left", "right", "ahead", "-", "right", "-"]
    assert [("intent is not" in w, "commitment is not" in w) for w in recording.warnings] == [
        (True, False),
        (False, True),
    ]


def test_answers_alone_can_be_trained_on_and_say_nothing_of_their_own_accuracy(qmind):
    write_work([m for episode in range(9) for m in dialogue(episode, INTENTS[episode % 3])], 9)
    result = qmind("train work --task task.yaml --out new.npz --variant bayes")
    assert (result.status, "9 episodes" in result.out) == (0, True)
    assert "Answers follow" not in result.err


def test_a_confirmed_target_is_found_by_its_pose_whatever_id_it_had_live(here):
    goal = Place(at(1.0), "map", (*targets.TABLE[8], 0.0, 0.0, 0.0, 1.0))
    made = Commitment(0, "", 1, 1.0, "assist", target="3", target_pose=goal)
    messages = targets.scene_messages(targets.reach(targets.TABLE[8]))
    messages += [said(1.0, made), said(3.0, Outcome(0))]
    bag = write_bag(Path("work"), sorted(messages, key=lambda message: message[1]))
    assert labels_of(bag, targets.day_one())[0] == ["8"]


def test_with_no_labels_evaluate_tells_what_the_robot_did_and_its_trend(qmind):
    events = [commitment(episode, "go_left") for episode in range(10)]
    events += [said(0.2, Question(0, 1, "", LIVE, "ask", "Which?", INTENTS, 5.0))]
    events += [said(episode * PAUSE + 2, Outcome(0, wrong=True)) for episode in (1, 2)]
    events += [said(27.8, Commitment(0, "", LIVE + 9, 0.8, "go_left", retracted=True))]
    write_work(events, 10)
    findings = json.loads(qmind("evaluate work --model model.npz --json").out)
    assert "cost" not in findings
    counts = [
        [p[k] for k in ("asks", "corrections", "retractions")] for p in findings["field"]["trend"]
    ]
    assert (counts, findings["field"]["replayed"]) == ([[1, 2, 0], [0, 0, 1]], False)
    assert "What the robot did" in qmind("evaluate work --model model.npz").out


def test_a_bag_of_sensors_alone_is_replayed(qmind):
    Path("visitor.labels.csv").unlink()
    result = qmind("evaluate visitor --model model.npz --json")
    field = json.loads(result.out)["field"]
    assert (field["episodes"], field["replayed"]) == (12, True) and field["commitments"] >= 11
    assert "no labelled frames" in result.err and "visitor=INTENT" in result.err


def test_a_model_does_not_differ_from_itself(qmind):
    alone = json.loads(qmind("evaluate visitor --model model.npz --json --no-report").out)
    cost = json.loads(qmind("evaluate visitor --model model.npz --model model.npz --json").out)[
        "cost"
    ]
    assert cost == {
        "first": alone["cost"],
        "second": alone["cost"],
        "difference": 0,
        "interval": [0, 0],
    }


def test_a_model_with_one_more_intent_is_compared_on_all_of_them(qmind):
    text = "intents: [right, left]\nrate: 10\nepisode_gap: 1\ninputs: {hand: {topic: /hand}}\n"
    Path("two.yaml").write_text(
        text + "actions: {l: {left: 0, otherwise: 1}, r: {right: 0, Otherwise: 1}}"
    )
    rows = [(e * PAUSE, e * PAUSE + 1, INTENTS[e % 3]) for e in range(12) if e % 3 < 2]
    write_labels(write_reaches(Path("early"), seed=3), rows)
    assert qmind("train early --task two.yaml --out two.npz --variant bayes").status == 0
    for order, sign in ((("two", "model"), -1), (("model", "two"), 1)):
        line = "evaluate visitor --model {}.npz --model {}.npz".format(*order)
        accuracy = json.loads(qmind(f"{line} --json").out)["accuracy"]
        assert accuracy["difference"] == pytest.approx(-sign / 3, abs=0.05)
        result = qmind(line)
        assert "model.npz costs clearly less." in result.out and "lacks ahead" in result.err


def test_otherwise_fills_a_row_and_a_hole_names_it():
    short = parse_task(TASK.replace("left: 0, right: 1, ahead: 1", "left: 0, otherwise: 1"), "task")
    assert np.array_equal(short.decision.costs, parse_task(TASK, "task").decision.costs)
    with pytest.raises(QmindError, match=r"no cost under 'ahead'.*`otherwise`"):
        parse_task(TASK.replace("left: 0, right: 1, ahead: 1", "left: 0, right: 1"), "task")
