"""A small task, bags of it, and a model trained on them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from support.bags import point, write_bag, write_labels

from qmind_ros.model.storage import save_model
from qmind_ros.model.task import read_task
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.trainer import train

INTENTS = ("left", "right", "ahead")
DIRECTIONS = np.array([[0.0, 1.0, 0.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]])
RATE, FRAMES, PAUSE = 20, 20, 3.0
TASK = """\
intents: [left, right, ahead]
rate: 20
episode_gap: 1.0
inputs:
  hand: {topic: /hand, fields: [point]}
actions:
  go_left: {left: 0, right: 1, ahead: 1}
  go_right: {left: 1, right: 0, ahead: 1}
  go_ahead: {left: 1, right: 1, ahead: 0}
  ask: 0.2
"""


class SmallModel(NamedTuple):
    task: Path
    bags: list[Path]
    model: Path


def reach(random, intent):
    """(FRAMES, 3) positions of a hand that moves a metre towards the intent, with noise."""
    path = np.linspace(0, 1, FRAMES)[:, None] * DIRECTIONS[intent]
    return path + random.normal(0, 0.15, (FRAMES, 3))


def write_reaches(path, seed, episodes=12):
    """A labelled bag of PointStamped on /hand, whose intents take turns."""
    random, messages, rows = np.random.default_rng(seed), [], []
    for episode in range(episodes):
        start, intent = episode * PAUSE, episode % len(INTENTS)
        for frame, position in enumerate(reach(random, intent).tolist()):
            seconds = start + frame / RATE
            messages.append(("/hand", seconds, point(seconds, *position)))
        rows.append((start, start + FRAMES / RATE, INTENTS[intent]))
    write_labels(write_bag(path, messages), rows)
    return path


def small_model(folder, task=TASK, variant="full"):
    """Trains in a few seconds. `task` may be TASK with more keys."""
    bags = [write_reaches(folder / f"person_{seed}", seed) for seed in range(2)]
    paths = SmallModel(folder / "task.yaml", bags, folder / "model.npz")
    paths.task.write_text(task)
    save_model(train(bags, read_task(paths.task), TrainOptions(variant=variant)).model, paths.model)
    return paths
