"""Fixtures: models for the tests of live nodes."""

from dataclasses import replace

import numpy as np
import pytest
from support.bags import point, write_bag, write_labels
from support.models import FRAMES, INTENTS, PAUSE, RATE, TASK, SmallModel, write_reaches

from qmind_ros.model.storage import load_model, save_model
from qmind_ros.model.task import parse_task
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train


def write_hesitations(path, seed):
    """A hand that stays where it is, whatever the intent."""
    random, messages, rows = np.random.default_rng(seed), [], []
    for episode in range(4):
        positions = random.normal(0, 0.15, (FRAMES, 3)).tolist()
        for turn, intent in enumerate(INTENTS):
            start = (episode * len(INTENTS) + turn) * PAUSE
            times = start + np.arange(FRAMES) / RATE
            messages += [
                ("/hand", t, point(t, *at)) for t, at in zip(times, positions, strict=True)
            ]
            rows.append((start, start + FRAMES / RATE, intent))
    write_labels(write_bag(path, messages), rows)
    return path


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A model that knows the three reaches, and that a still hand may mean any of them."""
    folder = tmp_path_factory.mktemp("small")
    bags = [
        write(folder / f"{write.__name__}_{seed}", seed)
        for write in (write_reaches, write_hesitations)
        for seed in range(2)
    ]
    paths = SmallModel(folder / "task.yaml", bags, folder / "model.npz")
    paths.task.write_text(TASK)
    training = train(bags, parse_task(TASK, "task"), TrainOptions(variant="full", jobs=1))
    save_model(training.model, paths.model)
    return paths


@pytest.fixture
def reworded(small, tmp_path):
    """The small model with some words of its task changed, which saves training another."""

    def reword(old, new):
        task = parse_task(TASK.replace(old, new), "task")
        save_model(replace(load_model(small.model), task=task), tmp_path / "reworded.npz")
        return tmp_path / "reworded.npz"

    return reword
