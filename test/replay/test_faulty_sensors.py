"""A sensor that goes wrong moves nothing, and is named."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.bags import point, write_bag, write_labels
from support.models import FRAMES, INTENTS, PAUSE, RATE, TASK, reach

from qmind_ros.bags.reader import Bag

FAULTS = {
    "millimetres": (lambda x, _: 1000 * x, "far from anything in training"),
    "noise": (lambda x, r: x + 30 * x.std() * r.normal(size=x.shape), "far from anything"),
    "frozen": (lambda x, _: np.tile(x[-1], (len(x), 1)), "frozen"),
    "zeros": (lambda x, _: 0 * x, "only zeros"),
}


def record(name, change=lambda x, _: x, frame_id="base_link", seed=9):
    random, messages, rows = np.random.default_rng(seed), [], []
    for episode in range(12):
        positions = change(reach(random, episode % 3), random)
        for frame, position in enumerate(positions.tolist()):
            seconds = episode * PAUSE + frame / RATE
            messages.append(("/hand", seconds, point(seconds, *position)))
            messages[-1][2].header.frame_id = frame_id
        rows.append((episode * PAUSE, episode * PAUSE + FRAMES / RATE, INTENTS[episode % 3]))
    write_labels(write_bag(Path(name), messages), rows)


def replayed(qmind, name, model="model.npz"):
    """The command's result, and the messages of each topic that it wrote."""
    result = qmind(f"replay {name} --model {model} --out {name}.{model}.mcap")
    with Bag(f"{name}.{model}.mcap") as bag:
        return result, {t[7:]: [m for *_, m in bag.messages([t])] for t in bag.topics}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_sensor_brings_no_commitment_and_no_question(qmind, fault):
    change, cause = FAULTS[fault]
    record("bag", change)
    result, topics = replayed(qmind, "bag")
    assert (topics["commitment"], topics["question"]) == ([], [])
    last = topics["decision"][FRAMES - 1]
    assert last.state == "unfamiliar"
    for text in (last.reason, result.err, qmind("evaluate bag --model model.npz --no-report").err):
        assert "hand" in text and cause in text


@pytest.mark.parametrize("fault", ["millimetres", "noise"])
def test_a_model_of_format_1_is_guarded_by_its_ranges(qmind, fault):
    shutil.copy(Path(__file__).parents[1] / "model" / "format_1.npz", "old.npz")
    record("bag", FAULTS[fault][0])
    record("sound")
    assert replayed(qmind, "bag", "old.npz")[1]["commitment"] == []
    assert len(replayed(qmind, "sound", "old.npz")[1]["commitment"]) >= 10


def with_glitches(values):
    def change(x, _):
        x[7] = values
        return x

    return change


def test_a_wild_sample_is_as_if_it_were_nan(qmind):
    record("wild", with_glitches([1e12, 1e-30, -1e12]))
    record("gaps", with_glitches(np.nan))
    wild, gaps = (replayed(qmind, name)[1] for name in ("wild", "gaps"))
    np.testing.assert_equal(*([b.probabilities for b in t["belief"]] for t in (wild, gaps)))
    assert [c.action for c in wild["commitment"]] == [c.action for c in gaps["commitment"]] != []


def test_wild_samples_in_training_are_as_if_they_were_nan(qmind):
    record("wild", with_glitches([1e12, 0.0, -1e12]))
    record("gaps", with_glitches(np.nan))
    train = "train {0} --task task.yaml --out {0}.npz --variant raw-bayes"
    assert "'hand' is wild in 12 frames" in qmind(train.format("wild")).err
    qmind(train.format("gaps"))
    wild, gaps = (np.load(f"{name}.npz") for name in ("wild", "gaps"))
    for name in ("linear_weights", "value_bounds"):
        np.testing.assert_equal(wild[name], gaps[name])


def test_another_frame_is_not_used_until_the_task_says_that_it_is_the_same(here, qmind):
    record("bag", frame_id="camera")
    result, topics = replayed(qmind, "bag")
    assert topics["commitment"] == []
    assert topics["decision"][0].state == "unfamiliar"
    assert "hand: its frame_id is 'camera'" in topics["decision"][0].reason
    assert "same_frames" in result.err
    (here / "task.yaml").write_text(TASK + "same_frames: [camera, /base_link]\n")
    qmind("train person_0 person_1 --task task.yaml --out same.npz --variant raw-bayes")
    assert len(replayed(qmind, "bag", "same.npz")[1]["commitment"]) >= 10


def test_a_nearly_constant_value_may_lose_its_jitter(qmind):
    def on_a_table(jitter):
        return lambda x, r: np.c_[x[:, :2], 0.75 + jitter * r.normal(size=len(x))]

    for seed in range(2):
        record(f"table_{seed}", on_a_table(0.003), seed=seed)
    training = qmind("train table_0 table_1 --task task.yaml --out table.npz --variant full")
    assert "taken as constant: hand.point.z" in training.err
    beliefs = []
    for name, jitter in (("before", 0.003), ("smoothed", 0.0001), ("exact", 0.0)):
        record(name, on_a_table(jitter))
        beliefs.append([b.probabilities for b in replayed(qmind, name, "table.npz")[1]["belief"]])
    np.testing.assert_equal(beliefs[1:], beliefs[:1] * 2)
