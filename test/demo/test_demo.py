"""The demo is run once, and the tutorial is then followed in the folder that it leaves."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qmind_ros.cli.main import main
from qmind_ros.decision.events import Commitment, Question
from qmind_ros.demo.person import MEANINGS, Person, Plan
from qmind_ros.demo.recording import Trial
from qmind_ros.demo.results import DemoResult, summary
from qmind_ros.demo.task import RIGHT_ACTION, TASK
from qmind_ros.model.storage import load_model
from qmind_ros.model.task import parse_task
from qmind_ros.model.tracker import Tracker
from qmind_ros.sensing.frames import Frame

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What the demo printed, and its folder. An earlier run has left a file in the way."""
    home = tmp_path_factory.mktemp("demo") / "a folder: #1"
    (home / "qmind_demo").mkdir(parents=True)
    (home / "qmind_demo" / "task.yaml").write_text("mine")
    command = [sys.executable, "-m", "qmind_ros", "demo", "--speed", "4"]
    run = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout, home / "qmind_demo_2"


def test_the_robot_reads_clear_trials_and_asks_about_the_others(demo):
    printed, _, regular = demo[0].partition("4. Learn")
    trials = re.findall(r"^(right|wrong|undecided) +(glances|gives no).*: (ask)?", printed, re.M)
    assert [verdict for verdict, glance, _ in trials if glance == "glances"] == ["right"] * 4
    assert ("right", "gives no", "ask") in trials
    right, asked = sum("right" in trial for trial in trials), sum("ask" in t for t in trials)
    assert re.search(rf"6 trials: {right} right, \d wrong, \d undecided; asked in {asked}", printed)
    assert "The person is simulated" in regular


def test_the_robot_first_asks_someone_with_a_habit_and_then_reads_them(demo):
    trials = re.findall(r"^(\w+) +glances at the tray, hand waves.*: (ask)?", demo[0], re.M)
    assert (len(trials), trials[0], trials[-1]) == (4, ("right", "ask"), ("right", ""))


def test_someone_who_stands_still_for_minutes_moves_nothing(demo):
    model, person = load_model(demo[1] / "model.npz"), Person(0)
    starts = [person.perform(Plan("tray", "sinks", glances=False)) for _ in range(600)]
    frames = np.vstack([np.hstack([each.hand, each.gaze])[:10] for each in starts]).tolist()
    tracker, decider, said = Tracker(model), model.make_decider(), []
    for number, values in enumerate(frames):
        estimate = tracker.update(Frame(number * 50_000_000, "", 1, values))
        said += decider.on_estimate(estimate, estimate.stamp_ns)[:-1]
    assert {type(event) for event in said} == {Question}
    assert said[-1].options[-1] == "none of these"


def test_the_demo_keeps_earlier_files_and_its_nodes_end_cleanly(demo):
    _, folder = demo
    assert (folder.parent / "qmind_demo" / "task.yaml").read_text() == "mine"
    logs = [log.read_text() for log in (folder / "logs").iterdir()]
    assert len(logs) == 3
    assert not any("Traceback" in log or "ERROR" in log for log in logs)


def test_the_tutorial_shows_the_demos_own_files(demo):
    _, folder = demo
    assert blocks("yaml") == [(folder / "task.yaml").read_text()]
    assert (folder / "bags" / "person_1.labels.csv").read_text().startswith(blocks("csv")[0])


def test_the_tutorials_commands_work_on_the_demos_files(demo, monkeypatch):
    monkeypatch.chdir(demo[1])
    commands = [shlex.split(line) for block in blocks("sh") for line in block.splitlines()]
    # The demo has already trained, and `label` and `view` wait for the user.
    offline = [
        c[1:] for c in commands if c[0] == "qmind" and c[1] not in ("train", "label", "view")
    ]
    assert [main(words) for words in offline] == [0] * 5
    with Path("visitor.csv").open() as file:
        assert len({row["episode"] for row in csv.DictReader(file)}) == 6


@pytest.mark.parametrize("option", [["--speed", "0"], ["--domain", "999"], ["--out", __file__]])
def test_a_bad_option_is_refused_before_anything_is_written(option, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", *option]) == 1
    assert option[0] in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_middleware_that_may_leave_loopback_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    assert main(["demo"]) == 1
    assert "RMW_IMPLEMENTATION=rmw_fastrtps_cpp" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_right_actions_are_the_cheapest_in_the_task():
    spec = parse_task(TASK, "the demo's task").decision
    cheapest = [spec.actions[row] for row in spec.costs.argmin(axis=0)]
    assert dict(zip(spec.intents, cheapest, strict=True)) == RIGHT_ACTION


def test_the_hand_alone_does_not_tell_the_intent():
    for movement in ("rises", "sinks"):
        plans = [Plan(target, movement) for target, moved in MEANINGS if moved == movement]
        first, second = (Person(1).perform(plan) for plan in plans)
        assert plans[0].intent != plans[1].intent
        assert np.array_equal(first.hand, second.hand)
        assert np.array_equal(first.gaze[30:], second.gaze[30:])
        assert not np.allclose(first.gaze[:30], second.gaze[:30], atol=0.3)


def test_the_summary_counts_a_retracted_mistake_as_wrong():
    trial = Trial(Plan("gripper", "rises"), 0)
    good, bad = (Commitment(0, "", 1, 1.0, action) for action in ("take_part", "hold_back"))
    results = [
        DemoResult(trial, [good], asked=True),
        DemoResult(trial, [bad, bad._replace(retracted=True), good]),
        DemoResult(trial, [good, good._replace(retracted=True)]),
        DemoResult(trial, [], asked=True),
    ]
    assert summary(results) == "4 trials: 1 right, 1 wrong, 2 undecided; asked in 2."


def test_the_demo_of_targets_reads_reaches_and_leaves_an_idle_hand_alone(tmp_path):
    command = [sys.executable, "-m", "qmind_ros", "demo", "targets", "--speed", "4"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert "6 trials: 6 right, 0 wrong, 0 undecided; asked in 1" in run.stdout, (
        run.stdout + run.stderr
    )
    assert re.search(r"^right +rests \(none\): nothing", run.stdout, re.M)
    page = (Path(__file__).parents[2] / "docs" / "targets_tutorial.md").read_text()
    assert (tmp_path / "qmind_demo" / "task.yaml").read_text() in page
