"""A policy for a task with targets and no bags, learned on simulated people at the task's costs."""

import numpy as np

from qmind_ros.bags.recording import Episode
from qmind_ros.belief.estimate import Targets
from qmind_ros.belief.fit.targets import Example
from qmind_ros.belief.targets.parameters import NONE, TargetNetwork
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.decision.fit.trials import HeldOut
from qmind_ros.decision.policy import Policy
from qmind_ros.model.task import Task
from qmind_ros.sensing.frames import SECOND
from qmind_ros.training.targets.behaviour import Random, draw_setting, log_uniform
from qmind_ros.training.targets.reading import as_held_out, trace_scenes
from qmind_ros.training.targets.simulation import simulate

TRIALS, RATE = 200, 10.0
PACES = (1.0, 6.0)  # seconds


def simulated_policy(task: Task, network: TargetNetwork, seed: int) -> Policy:
    """Simulated people say nothing of real ones, so max_error is kept by earning trust."""
    random = np.random.default_rng(seed)
    trials = [_trial(random, task.sensing.cues, network) for _ in range(TRIALS)]
    return learn_policy(task.decision, trials, seed=seed, people=0)


def _trial(random: Random, cues: tuple[str, ...], network: TargetNetwork) -> HeldOut:
    setting = draw_setting(random)._replace(rate=RATE, pace=log_uniform(random, *PACES))
    example = simulate(random, cues, setting, ["reach", "dwell"])
    episode, names = _as_episode(example)
    blocked = np.isnan(example.scenes.views[:, 0]).all(axis=1)
    return as_held_out(episode, names, trace_scenes(network, example.scenes), blocked)


def _as_episode(example: Example) -> tuple[Episode, tuple[str, ...]]:
    """Only which target is the one meant matters here, so the others go by their places."""
    targets = [
        Targets(tuple("meant" if i == label else str(i) for i in range(count)), np.empty(0), "")
        for count, label in zip(example.scenes.counts, example.labels, strict=True)
    ]
    stamps_ns, nothing = np.arange(len(targets)) * round(SECOND / RATE), np.empty(0)
    labels = np.zeros(len(targets), int)
    return Episode("", 0, stamps_ns, nothing, labels, nothing, targets=targets), ("meant", NONE)
