"""From a task with targets, and perhaps some bags, to a model."""

from itertools import islice

import numpy as np

from qmind_ros.bags.recording import Recording
from qmind_ros.belief.fit.targets import Example
from qmind_ros.decision.fit.policy import learn_policy
from qmind_ros.model.model import Model
from qmind_ros.model.task import Task
from qmind_ros.sensing.layout import Layout
from qmind_ros.sensing.targets.cues import layout_without_bags
from qmind_ros.training.dataset import frame_weights
from qmind_ros.training.options import BUILT_IN, TrainOptions
from qmind_ros.training.repeats import sample_fingerprints
from qmind_ros.training.result import Training
from qmind_ros.training.targets.day_one import simulated_policy
from qmind_ros.training.targets.reading import as_held_out, places_meant, see
from qmind_ros.training.targets.selection import select_network, starting_network
from qmind_ros.training.workers import Workers

_FROM_SIMULATION = "It was learned from simulated people alone."


def train_without_bags(task: Task, options: TrainOptions) -> Training:
    network = starting_network(options.variant)
    policy = simulated_policy(task, network, options.seed)
    summary = {"chosen": BUILT_IN, "reason": _FROM_SIMULATION, "seed": options.seed}
    layout = layout_without_bags(task.sensing)
    model = Model(task, layout, network, policy, summary, np.empty(0, np.uint64))
    return Training(model, [], [], [], _FROM_SIMULATION, policy.notes)


def train_on_targets(
    recordings: list[Recording],
    groups: list[int],
    task: Task,
    layout: Layout,
    options: TrainOptions,
    workers: Workers,
) -> Training:
    episodes = [(bag, e) for bag, recording in enumerate(recordings) for e in recording.episodes]
    weights = frame_weights([episode.labels for _, episode in episodes])
    examples, blocks, runs = [], [], [np.zeros(1, int)]
    for (bag, episode), own in zip(episodes, weights, strict=True):
        scenes, guarded = see(episode, layout)
        examples.append(Example(scenes, places_meant(episode, recordings[bag].names), own))
        blocks.append(guarded.blocks)
        runs.append(runs[-1][-1] + np.cumsum(np.diff(episode.labels, prepend=-2) != 0))
    bags, cues = [groups[bag] for bag, _ in episodes], task.sensing.cues
    selection = select_network(examples, runs[1:], bags, cues, options, workers)

    workers.progress("Learning when to decide", 0.97)
    trials = [
        as_held_out(episode, recordings[bag].names, trace, blocked, bag)
        for (bag, episode), trace, blocked in zip(episodes, selection.held_out, blocks, strict=True)
        if episode.labels.max() >= 0
    ]
    people = len(set(bags)) if selection.unit == "bags" else 1
    policy = learn_policy(task.decision, trials, seed=options.seed, people=people)
    summary = {
        "chosen": selection.chosen,
        "reason": selection.reason,
        "held_out": selection.unit,
        "seed": options.seed,
    }
    model = Model(task, layout, selection.network, policy, summary, sample_fingerprints(recordings))
    traces = iter(selection.held_out)
    held_out = [list(islice(traces, len(recording.episodes))) for recording in recordings]
    return Training(model, recordings, held_out, [], selection.reason, policy.notes)
