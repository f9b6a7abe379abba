"""Learn the built-in network from simulated people alone, and write it into the package.

python -m qmind_ros.training.targets.built_in
"""

import io
import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
from threadpoolctl import threadpool_limits

from qmind_ros.belief.fit.adam import descend
from qmind_ros.belief.fit.targets import from_vector, join_examples, loss_and_gradient, to_vector
from qmind_ros.belief.kernels.geometry import FEATURES
from qmind_ros.belief.targets.parameters import BUILT_IN, SIGNALS, TargetNetwork
from qmind_ros.files import write_together
from qmind_ros.training.targets.simulation import simulate

EPISODES, STEPS, BATCH = 60_000, 14_000, 32
UNITS = 96, 48
RATE, DECAY = 0.004, 0.02


def untrained(random: np.random.Generator) -> TargetNetwork:
    sizes = FEATURES, *UNITS, 1 + SIGNALS
    first, second, output = (
        random.normal(0, columns**-0.5, (rows, columns))
        for columns, rows in itertools.pairwise(sizes)
    )
    coupling = random.normal(0, 1.0, (SIGNALS, SIGNALS))
    return TargetNetwork(first, second, 0.3 * output, coupling, 0.3, 0.3)


def learn_built_in(episodes: int = EPISODES, steps: int = STEPS) -> TargetNetwork:
    random = np.random.default_rng(0)
    examples, start = [simulate(random) for _ in range(episodes)], untrained(random)

    def gradient_at(theta: np.ndarray) -> np.ndarray:
        network, halves = from_vector(theta, start), random.integers(episodes, size=(2, BATCH // 2))
        batches = (join_examples([examples[index] for index in half]) for half in halves)
        first, second = cores.map(lambda batch: loss_and_gradient(network, batch)[1], batches)
        return first + second

    with threadpool_limits(1), ThreadPoolExecutor(2) as cores:
        return from_vector(descend(gradient_at, to_vector(start), steps, RATE, DECAY), start)


if __name__ == "__main__":
    arrays = {name: np.float32(value) for name, value in asdict(learn_built_in()).items()}
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    write_together({BUILT_IN: content.getvalue()})
