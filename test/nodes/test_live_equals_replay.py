"""People, played to the real nodes, give what `qmind replay` gives."""

import subprocess
import sys
from pathlib import Path

import pytest
from qmind_ros.msg import ActiveCommitments
from support.interfaces import provide
from support.models import write_reaches
from support.replaying import assert_equal, play, replay, train

from qmind_ros.bags.reader import Bag
from qmind_ros.cli.main import main as qmind
from qmind_ros.messages.results import stamp_ns

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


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
