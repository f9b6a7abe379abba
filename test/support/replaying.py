"""One bag through `qmind replay` and through the live nodes, which must agree."""

import csv

import numpy as np
from qmind_ros.msg import Belief, Decision
from support.live import Reports

from qmind_ros.cli.main import main as qmind
from qmind_ros.messages.results import stamp_ns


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
    playing = {"speed": 0, "tail": 3.0, "nodes": ["/belief_node", "/decision_node"]}
    player = ros.start("tools.player", environment=environment, bag=bag, **playing)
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
