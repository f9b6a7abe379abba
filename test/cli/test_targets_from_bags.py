"""A task with targets through the command line: day one, tuning, scoring and replay."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support.bags import write_bag, write_labels
from support.targets import HOME, RATE, TABLE, TASK, reach, scene_messages, shaken, stay, travel

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.recording import read_recording
from qmind_ros.cli.main import main
from qmind_ros.errors import QmindError
from qmind_ros.model.storage import load_model
from qmind_ros.model.task import parse_task, read_task
from qmind_ros.sensing.targets.cues import layout_without_bags


def write_reaches(path, count, seed=0, offset=(0, 0, 0)):
    """With an `offset`, the hand always ends beside its target."""
    random, messages, rows = np.random.default_rng(seed), [], []
    for number in range(count):
        target, start = list(TABLE)[random.integers(3)], 10.0 * number
        messages += scene_messages(
            shaken(reach(np.add(TABLE[target], offset)), seed + number), TABLE, start
        )
        rows.append((start, start + 2.1, target))
    write_labels(write_bag(Path(path), messages), rows)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("task.yaml").write_text(TASK)
    write_reaches("bag", 6)

    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr()
        return capsys.readouterr()

    return run


def cost(run, bag, model):
    return json.loads(run(f"evaluate {bag} --model {model} --json --no-report").out)["cost"]


def test_day_one_goes_from_init_to_a_replay_and_a_report(run):
    run("init bag --out proposed.yaml")
    assert read_task("proposed.yaml").sensing.cues == ("moves",)
    assert "simulated people" in run("train --task proposed.yaml --out model.npz").out
    assert (
        "Commitments: assist 6" in run("replay bag --model model.npz --csv out.csv --out out").out
    )
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [*rows[0]][-2:] == ["target", "confidence"]
    meant = Path("bag.labels.csv").read_text().split()[1].split(",")[-1]
    assert (rows[3]["target"], rows[35]["target"]) == ("none", meant)
    with Bag(Path("out")) as bag:
        (*_, belief), *_ = bag.messages(["/qmind/belief"])
        (*_, commitment), *_ = bag.messages(["/qmind/commitment"])
    assert (belief.intents, len(belief.target_poses)) == (["3", "5", "8", "none"], 3)
    assert commitment.target_pose.pose.position.y == TABLE[int(meant)][1]
    assert "6 right, 0 wrong" in run("evaluate bag --model model.npz").out
    assert "the one meant" in Path("model.evaluation.html").read_text()


def test_tuning_learns_a_habit_keeps_max_error_and_still_knows_a_resting_hand(run):
    Path("task.yaml").write_text(TASK + "max_error: 0.1\n")
    for seed, name in enumerate(("ann", "bo", "new")):
        write_reaches(name, 10, 100 * seed, offset=(-0.05, 0.2, 0))
    run("train --task task.yaml --out built_in.npz")
    assert "To keep max_error 0.1" in run("train ann bo --task task.yaml --out tuned.npz").err
    assert cost(run, "new", "tuned.npz") < 0.5 * cost(run, "new", "built_in.npz")
    write_bag(Path("resting"), scene_messages(shaken(stay(HOME, 20))))
    assert (
        "Commitments: none   Retracted: 0\nQuestions: 0"
        in run("replay resting --model tuned.npz").out
    )
    run("train ann bo --task task.yaml --out again.npz --jobs 1")
    assert load_model("again.npz").digest == load_model("tuned.npz").digest


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_episodes_are_never_clearly_worse_than_none(run, count):
    write_reaches("few", count, seed=5)
    run("train --task task.yaml --out built_in.npz")
    run("train few --task task.yaml --out tuned.npz")
    assert cost(run, "bag", "tuned.npz") < cost(run, "bag", "built_in.npz") + 0.01


@pytest.mark.parametrize("limit", ["incoherent", "bayes"])
def test_a_classical_limit_is_trained_and_stored_as_one(run, limit):
    run(f"train bag --task task.yaml --out model.npz --variant {limit}")
    assert load_model("model.npz").ensemble.kind == limit


def test_with_arrive_only_the_last_approach_is_labelled(run):
    stray = [reach((0.3, 0.5, 0.1)), travel(np.array((0.3, 0.5, 0.1)), HOME)]
    path = np.concatenate([stay(HOME, 2), *stray, reach(TABLE[3]), reach(TABLE[8], TABLE[3])])
    write_bag(Path("plain"), scene_messages(shaken(path)))
    task = parse_task(TASK + "arrive: 0.04\n", "task")
    recording = read_recording(Path("plain"), task, layout_without_bags(task.sensing))
    assert recording.names == ("3", "8")
    assert [np.count_nonzero(e.labels >= 0) / RATE for e in recording.episodes] == pytest.approx(
        [1.0, 1.0, 0], abs=0.3
    )
    Path("task.yaml").write_text(task.text)
    assert "2 episodes" in run("train plain --task task.yaml --out model.npz").out


def test_labels_may_be_spelt_as_a_spreadsheet_does_and_may_say_none(run):
    write_labels(Path("bag"), [(0, 2, "3.0"), (10, 12, "NONE"), (20, 22, " 3 ")])
    report = json.loads(run("inspect bag --task task.yaml --json").out)
    assert report["labelled_seconds"] == pytest.approx({"3": 4.1, "none": 2.05})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: write_labels(Path("bag"), [(0, 2, 44)]), "names '44', which is never among"),
        (lambda: Path("bag.labels.csv").unlink(), "or set `arrive`"),
        (
            lambda: Path("task.yaml").write_text(TASK.replace("/objects", "/object")),
            "Did you mean '/objects'",
        ),
        (
            lambda: Path("task.yaml").write_text(TASK.replace("cue: moves", "cue: steers")),
            "holds no velocity",
        ),
    ],
)
def test_what_stops_training_is_named(run, change, cause):
    change()
    assert cause in run("train bag --task task.yaml --out model.npz", status=1).err
    assert not Path("model.npz").exists()


def test_fixed_intents_still_need_bags(run):
    Path("task.yaml").write_text("intents: [a, b]\ninputs: {x: {topic: /x}}\nactions: {go: 1}\n")
    assert "No bag was given" in run("train --task task.yaml --out model.npz", status=1).err


@pytest.mark.parametrize("name", ["first_layer", "coupling", "memory_seconds"])
def test_a_damaged_model_is_refused(run, name):
    run("train --task task.yaml --out model.npz")
    np.savez("model.npz", **{**np.load("model.npz"), name: np.zeros(2)})
    with pytest.raises(QmindError, match=f"damaged: {name}"):
        load_model("model.npz")
