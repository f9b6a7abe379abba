"""Decision cost on the context task and its control, beside the exact oracle.

python -m benchmarks.accuracy.context [SEEDS]
"""

import sys

import numpy as np
from quantum_mind.belief import GaussianBayesFilter

from benchmarks.accuracy.context_task import FEATURES, FRAMES, INTENTS, ContextTask, decision_cost
from benchmarks.timing import print_table
from qmind_ros import COBRA
from qmind_ros.belief.inference import trace_episodes
from qmind_ros.belief.parameters import LIMITS
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.options import TrainOptions
from qmind_ros.training.selection import select
from qmind_ros.training.workers import open_workers

SIZES = (60, 250, 1000)
TEST_SEQUENCES = 10_000
RATE = 10.0
COSTS = np.vstack([1 - np.eye(INTENTS), np.full(INTENTS, 0.2)])


def trainer_beliefs(x: np.ndarray, y: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    """What `qmind train` does with one bag of these sequences, once it is read."""
    labels, options = [np.full(FRAMES, intent) for intent in y], TrainOptions(seed)
    data = Dataset.of("abc", RATE, [0] * FEATURES, list(x), labels, [0] * len(x))
    with open_workers(options, None) as workers:
        ensemble = select(data, COSTS, options, workers).ensemble
    return np.array([trace.probs for trace in trace_episodes(ensemble, list(test))])


def costs(task: ContextTask, size: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    (x, y), (test, intents) = task.sample(size, rng), task.sample(TEST_SEQUENCES, rng)
    gaussian = GaussianBayesFilter(INTENTS).fit(x, y)
    beliefs = {
        "oracle": task.oracle(test),
        "gaussian": np.stack([gaussian.predict_proba(test[:, : t + 1]) for t in range(FRAMES)], 1),
        **{limit: COBRA(limit=limit, seed=seed).fit(x, y).trace(test).probs for limit in LIMITS},
        "trainer": trainer_beliefs(x, y, test, seed),
    }
    return {name: decision_cost(np.asarray(probs), intents) for name, probs in beliefs.items()}


def row(context: bool, size: int, seeds: int) -> list[object]:
    runs = [costs(ContextTask(context), size, seed) for seed in range(seeds)]
    cost = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    bayes = np.minimum(cost["gaussian"], cost["bayes"])
    if context and size > SIZES[0]:
        what, floor = "distance", cost["oracle"]
    else:
        what, floor = "cost", 0.0
    ratios = [(cost[name] - floor) / (bayes - floor) for name in ("full", "trainer")]
    return [
        "context" if context else "control",
        size,
        *(f"{each.mean():.4f}" for each in cost.values()),
        *(f"{what} {ratio.mean():.2f} ({ratio.max():.2f})" for ratio in ratios),
    ]


def main() -> None:
    seeds = int(sys.argv[1]) if sys.argv[1:] else 3
    models = ["Oracle", "Gaussian", "Full", "g = 1", "H = 0", "Trainer"]
    print_table(
        ["Task", "Sequences", *models, "Full / Bayes", "Trainer / Bayes"],
        (row(context, size, seeds) for context in (True, False) for size in SIZES),
    )


if __name__ == "__main__":
    main()
