import dataclasses
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from support.bags import point, write_bag, write_labels
from support.models import TASK

from qmind_ros.bags.source import BagSource
from qmind_ros.model.storage import load_model, save_model
from qmind_ros.model.task import read_task
from qmind_ros.report.training_job import run_training
from qmind_ros.training.options import TrainOptions

TRAIN = "train person_0 person_1 --task task.yaml"
EVALUATE = "evaluate visitor --model model.npz"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text())
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_train_says_what_it_chose_and_writes_one_page_that_fetches_nothing(qmind):
    result = qmind(f"{TRAIN} --out new/m.npz")
    chosen, page = load_model("new/m.npz").training["chosen"], Page("new/m.html")
    assert result.status == 0
    assert f"Chose '{chosen}'" in result.out
    assert "24 episodes in 2 bags" in result.out
    assert len(result.out.splitlines()) <= 11
    assert page.tags.count("svg") == 11
    assert all(link.startswith("#") for link in page.links)
    assert not {"script", "link", "img"} & set(page.tags)
    for phrase in ("Reliability", "Ask rate against", "raw-incoherent", "person_1", "Coherence "):
        assert phrase in page.text
    assert not re.search(r"\b(nan|inf|None)\b", page.text)


def test_the_options_reach_the_trainer(here, qmind):
    qmind(f"{TRAIN} --out m.npz --variant raw-bayes --seed 5 --no-forgetting --report r.html")
    record = load_model("m.npz").training
    assert (record["chosen"], record["seed"], record["forgetting"]) == ("raw-bayes", 5, False)
    assert [path.name for path in here.glob("*.html")] == ["r.html"]


def test_a_job_cancelled_at_its_last_step_writes_nothing(here):
    def cancel(stage, _):
        if stage.startswith("Writing"):
            raise InterruptedError

    bags, task = [BagSource(here / "person_0")], read_task("task.yaml")
    with pytest.raises(InterruptedError):
        run_training(bags, task, here / "m.npz", TrainOptions(variant="raw-bayes"), cancel)
    assert not list(here.glob("m.*"))


def test_evaluate_gives_the_same_scores_and_page_for_the_same_input(here, qmind):
    first, second = (qmind(f"{EVALUATE} --json --report {name}.html") for name in "ab")
    scores = json.loads(first.out)
    assert first == second
    assert (here / "a.html").read_text() == (here / "b.html").read_text()
    assert scores["cost"] < 0.1 < scores["blind_cost"]
    assert scores["bags"]["visitor"]["frames"] == scores["frames"] == 240
    assert scores["policy"]["trials"] == 12
    assert scores["policy"]["right"] >= 10


def test_a_fallback_is_counted_as_neither_right_nor_wrong(here, qmind):
    hurried = "deadline: 0.01\nfallback: go_left\n"
    (here / "task.yaml").write_text(TASK.replace("  ask: 0.2\n", hurried))
    qmind(f"{TRAIN} --out model.npz --variant raw-bayes")
    policy = json.loads(qmind(f"{EVALUATE} --json").out)["policy"]
    assert (policy["right"] + policy["fallback"], policy["wrong"]) == (12, 0)
    assert policy["fallback"] > 6
    assert "Fallback" in Page("model.evaluation.html").text
    assert "outcomes heard from this person" in Page("model.evaluation.html").text


def test_a_promise_that_the_robot_has_no_way_to_keep_is_refused(here, qmind):
    (here / "task.yaml").write_text(TASK.replace("  ask: 0.2\n", "max_error: 0.05\n"))
    assert "no way to keep max_error" in qmind(f"{TRAIN} --out new.npz").err
    assert not (here / "new.npz").exists()


def test_each_bag_is_scored_apart_and_one_with_no_labels_is_named(here, qmind):
    (here / "person_0.labels.csv").unlink()
    result = qmind("evaluate person_1=left person_0 visitor --model model.npz --json --no-report")
    bags = json.loads(result.out)["bags"]
    assert list(bags) == ["person_1", "visitor"]
    assert bags["person_1"]["accuracy"] < 0.5 < 0.9 < bags["visitor"]["accuracy"]
    assert "person_0 has no labelled frames" in result.err
    assert "more confident than it is right" in result.err
    assert not list(here.glob("*.html"))


def test_an_intent_that_is_never_recognised_is_named_despite_a_good_accuracy(here, qmind):
    write_labels(here / "visitor", [(0, 1, "left"), (9, 10, "left"), (18, 19, "ahead")])
    result = qmind(f"{EVALUATE} --no-report")
    assert re.search(r"Rarely recognised.*: ahead\.", result.err)


def test_a_sensor_in_other_units_is_named(here, qmind):
    write_bag(here / "mm", [("/hand", t / 20, point(t / 20, 900.0)) for t in range(20)])
    result = qmind("evaluate mm=ahead --model model.npz --no-report")
    assert re.search(r"\S+x is far from anything in training; check its unit", result.err)


def test_a_model_in_a_read_only_folder_is_still_scored(qmind, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    result = qmind(EVALUATE)
    assert result.status == 0
    assert "--report" in result.err
    assert "Decision cost" in result.out


@pytest.mark.parametrize("frames", [1, 3000])
def test_one_frame_or_a_partly_labelled_stream_makes_a_small_page(here, qmind, frames):
    messages = [("/hand", t / 20, point(t / 20, 0.0, np.sin(t / 40))) for t in range(frames)]
    rows = [(t, t + 5, ["left", "right"][t // 6 % 2]) for t in range(0, frames // 20 + 1, 6)]
    write_labels(write_bag(here / "stream", messages), rows[: 1 + frames // 130])
    assert qmind("evaluate stream --model model.npz").status == 0
    page = here / "model.evaluation.html"
    assert ("the intent changed" in Page(page).text) == (frames > 1)
    assert not re.search(r"\b(nan|inf)\b", page.read_text())
    assert page.stat().st_size < 200_000


@pytest.mark.parametrize("record", [{}, {"candidates": [{"name": 3}], "chosen": "", "reason": ""}])
def test_a_model_with_no_record_of_its_training_gets_no_ablation(qmind, record):
    save_model(dataclasses.replace(load_model("model.npz"), training=record), "model.npz")
    assert qmind(EVALUATE).status == 0
    assert "Ablation" not in Page("model.evaluation.html").text


def test_names_from_the_users_files_stay_text(here, qmind):
    name, bag = "<script>$\\x{{7*7}}$&amp;[/b]左", "<img>\x1b[2J"
    (here / "task.yaml").write_text(re.sub(r"\bleft\b", lambda _: f"'{name}'", TASK))
    for labels in here.glob("*.labels.csv"):
        labels.write_text(labels.read_text().replace("left", name))
    (here / "visitor").rename(here / bag)
    result = qmind(f"train person_0 {bag} --task task.yaml --out <u>.npz --variant raw-bayes")
    page = Page("<u>.html")
    assert not {"script", "img", "u"} & set(page.tags)
    assert page.text.count(name) > 3
    assert name in result.err
    assert "<img>\\x1b[2J has no labelled frames" in result.err


@pytest.mark.parametrize(
    ("modules", "absent"),
    [("cli.train cli.evaluate", "numba matplotlib"), ("training.trainer cli.replay", "matplotlib")],
)
def test_heavy_libraries_wait_until_they_are_needed(modules, absent):
    imports = "; ".join(f"import qmind_ros.{module}" for module in modules.split())
    command = [sys.executable, "-c", f"{imports}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2]).split()
    assert not set(absent.split()) & set(loaded)
