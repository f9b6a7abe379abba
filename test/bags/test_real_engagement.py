"""From real recordings of a robot's camera to beliefs, through the commands that users type."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from qmind_ros.cli.main import main

TASK = Path(__file__).parents[2] / "benchmarks" / "accuracy/engagement.yaml"


def labelled(real_data, *people):
    bags = [bag for name in people for bag in real_data.glob(f"bags/hri_engagement/1p_{name}_*")]
    return [f"{bag}={'engaged' if '_eng_' in bag.name else 'disengaged'}" for bag in sorted(bags)]


@pytest.fixture(scope="module")
def model(real_data, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("engagement") / "model.npz")
    options = ["--task", str(TASK), "--out", path, "--variant", "raw-bayes", "--jobs", "1"]
    assert main(["train", *labelled(real_data, "AA", "FV"), *options]) == 0
    return path


def test_model_of_two_people_is_scored_on_a_third(real_data, model, capsys):
    assert main(["evaluate", *labelled(real_data, "GA"), "--model", model, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["episodes"] == 4
    assert scores["accuracy"] > 0.5


def test_bag_of_two_people_gives_two_beliefs(real_data, model, tmp_path):
    bag, out = real_data / "bags/hri_engagement/2p_AA_FV_dis_1", tmp_path / "beliefs.csv"
    assert main(["replay", str(bag), "--model", model, "--csv", str(out)]) == 0
    rows = list(csv.DictReader(out.read_text().splitlines()))
    frames = Counter((row["person"], row["episode"]) for row in rows)
    assert frames == {("dec03", "1"): 346, ("da647", "2"): 346}
    assert rows[0]["p_engaged"] != rows[1]["p_engaged"]
