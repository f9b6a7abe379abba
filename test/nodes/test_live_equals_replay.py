"""People, played to the real nodes, give what `qmind replay` gives."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qmind_ros.msg import ActiveCommitments, Belief, Decision
from support.bags import write_bag, write_labels
from support.interfaces import provide
from support.live import Reports
from support.models import write_reaches
from support.sensing import task_text, times
from support.targets import marker_array, place
from support.trackers import TURNS, side

from qmind_ros.bags.reader import Bag
from qmind_ros.cli.main import main as qmind
from qmind_ros.messages.results import stamp_ns

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def train(bags, task, folder, variant):
    model = folder / "model.npz"
    options = ["--task", task, "--out", model, "--variant", variant, "--jobs", 1]
    assert qmind(list(map(str, ["train", *bags, *options]))) == 0
    return model


def replay(bag, model):
    out = model.with_name("replay.csv")
    assert qmind(["replay", str(bag), "--model", str(model), "--csv", str(out)]) == 0
    return list(csv.DictReader(out.read_text().splitlines()))


def play(ros, bag, model, frames, environment=None):
    """The live beliefs and decisions of each frame."""
    beliefs, decisions = ros.collect(Belief, "belief"), ros.collect(Decision, "decision")
    for node in ("belief_node", "decision_node"):
        ros.start(node, environment=environment, model=model, use_sim_time=True)
    assert ros.state("belief_node") == "active"
    Reports(ros).wait_for("decisions", "Listening")
    player = ros.start("tools.player", environment=environment, bag=bag, speed=0, tail=3.0)
    ros.wait_for(lambda: not player.running, seconds=300)
    assert player.wait() == 0, player.output
    ros.wait_for(lambda: sum(not belief.episode_ended for belief in beliefs) >= frames)
    actions = {(each.person, stamp_ns(each)): each.action for each in decisions}
    return [belief for belief in beliefs if not belief.episode_ended], actions


def assert_equal(rows, beliefs, actions):
    rows = sorted(rows, key=lambda row: row["person"])
    beliefs = sorted(beliefs, key=lambda belief: belief.person)
    frames = [(row["person"], int(row["stamp"].replace(".", ""))) for row in rows]
    assert [(belief.person, stamp_ns(belief)) for belief in beliefs] == frames
    assert [belief.episode for belief in beliefs] == [int(row["episode"]) for row in rows]
    offline = [[float(row[f"p_{intent}"]) for intent in beliefs[0].intents] for row in rows]
    difference = np.abs(np.array([belief.probabilities for belief in beliefs]) - offline).max()
    print(f"{len(rows)} frames, largest difference {difference:.1e}")
    assert difference <= 1e-6
    assert [actions.get(frame) for frame in frames] == [row["action"] for row in rows]


def test_live_equals_replay_in_its_commitments_too(ros, small, tmp_path):
    bag, out = write_reaches(tmp_path / "visitor", seed=7), tmp_path / "results.mcap"
    assert qmind(["replay", str(bag), "--model", str(small.model), "--out", str(out)]) == 0
    with Bag(out) as results:
        replayed = [message for *_, message in results.messages(["/qmind/commitment"])]
    # At this speed a commitment can end before DDS has found the publisher of `commitment`.
    actives, rows = ros.collect(ActiveCommitments, "active"), replay(bag, small.model)
    assert_equal(rows, *play(ros, bag, small.model, len(rows)))

    def live():
        return {c.id: c for active in actives for c in active.commitments}.values()

    ros.wait_for(lambda: len(live()) >= len(replayed) >= 10)
    found, expected = (
        [(stamp_ns(c), c.episode, c.action, c.retracted, round(c.confidence, 9)) for c in each]
        for each in (live(), replayed)
    )
    assert found == expected


@pytest.mark.parametrize("name", ["CardMakingIntent", "JAADCrossing"])
def test_live_equals_replay_on_a_test_bag(real_data, ros, tmp_path, name):
    subprocess.run(
        [sys.executable, BENCHMARKS / "people_sets.py", "bags", name, tmp_path], check=True
    )
    [bag] = [path for path in (tmp_path / "test").iterdir() if path.is_dir()]
    # Any model must give equal results, so it learns from this bag, which is the smaller.
    model = train([bag], tmp_path / "task.yaml", tmp_path, "bayes")
    rows = replay(bag, model)
    assert_equal(rows, *play(ros, bag, model, len(rows)))


def test_two_people_on_tf_give_two_beliefs(real_data, ros, tmp_path):
    environment, folder = provide("tf2_msgs"), real_data / "bags/hri_engagement"
    bags = [
        f"{folder}/1p_AA_{kind[:3]}_{n}={kind}" for kind in ("engaged", "disengaged") for n in "12"
    ]
    model = train(bags, BENCHMARKS / "accuracy/engagement.yaml", tmp_path, "raw-bayes")
    rows = replay(folder / "2p_AA_FV_dis_1", model)
    beliefs, actions = play(ros, folder / "2p_AA_FV_dis_1", model, len(rows), environment)
    assert {belief.person for belief in beliefs} == {"dec03", "da647"}
    assert_equal(rows, beliefs, actions)


def test_people_in_a_list_and_their_geometry_are_the_same_live(ros, tmp_path):
    random, messages = np.random.default_rng(0), []
    for t in times(0, 24):
        places = {who: random.normal([side(t), who, 1], 0.1).tolist() for who in (7, 12)}
        listed = dict([*places.items()][:: 1 if t % 2 < 1 else -1])
        messages += [
            ("/people", t, marker_array(t, listed)),
            ("/gripper", t, place(t, (2 + t / 99, 0, 0))),
        ]
    write_labels(bag := write_bag(tmp_path / "bag", messages), TURNS)
    inputs = 'body: {topic: /people, fields: ["markers[id={person}].pose.position"]}, '
    inputs += "gripper: {topic: /gripper}, gap: {distance: [body, gripper]}"
    (task := tmp_path / "task.yaml").write_text(task_text(inputs))
    rows = replay(bag, model := train([bag], task, tmp_path, "raw-bayes"))
    assert len(rows) == 480 and {row["person"] for row in rows} == {"7", "12"}
    assert_equal(rows, *play(ros, bag, model, len(rows)))
