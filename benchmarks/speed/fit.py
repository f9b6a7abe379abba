"""Time `COBRA(4, 6).fit` with its defaults, and give its loss on sequences that it never saw.

python -m benchmarks.speed.fit                   ours, in seconds
python -m benchmarks.speed.fit --quantum-mind    the peer too, which takes many minutes
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

INTENTS, FEATURES, FRAMES = 4, 6, 30
TRAINING_SEQUENCES, TEST_SEQUENCES = 150, 2000
MOTION = 0.6  # how far the hand's mean moves towards its target, in units of its noise


def simulate(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A hand that moves towards one of four targets, a gaze, and one feature of pure noise.

    After a look away, the hand feints towards the neighbouring target. So the previous frame
    changes what the next one means, and without it neighbours cannot be told apart.
    """
    intents = rng.integers(INTENTS, size=count)
    away = rng.random((count, FRAMES)) < 0.5
    feints = np.pad(away[:, :-1], ((0, 0), (1, 0)))
    frames = rng.normal(size=(count, FRAMES, FEATURES))
    frames[..., :INTENTS] += MOTION * np.eye(INTENTS)[intents[:, None] ^ feints]
    frames[..., INTENTS] = 0.3 * frames[..., INTENTS] + np.where(away, 1.0, -1.0)
    return frames, intents


def frame_weighted_loss(probabilities: np.ndarray, intents: np.ndarray) -> float:
    of_truth = probabilities[np.arange(len(intents)), :, intents]
    return float(np.average(-np.log(of_truth).mean(axis=0), weights=np.arange(1, FRAMES + 1)))


def measure(cobra: Callable[..., Any]) -> tuple[float, float]:
    """CPU seconds of one fit, and its test loss."""
    rng = np.random.default_rng(0)
    training, (frames, intents) = simulate(TRAINING_SEQUENCES, rng), simulate(TEST_SEQUENCES, rng)
    with threadpool_limits(1):
        start = time.process_time()
        model = cobra(INTENTS, FEATURES).fit(*training)
        seconds = time.process_time() - start
    return seconds, frame_weighted_loss(model.trace(frames).probs, intents)


def measure_ours() -> tuple[float, float]:
    from qmind_ros import COBRA

    measure(COBRA)  # loads or compiles the kernels
    return measure(COBRA)


def measure_peer() -> tuple[float, float]:
    from quantum_mind.belief import COBRA

    return measure(COBRA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quantum-mind", action="store_true", help="fit quantum-mind's too")
    with_peer = parser.parse_args().quantum_mind
    seconds, loss = measure_ours()
    print("| `COBRA(4, 6).fit` | CPU time | Test loss | Times ours |\n|---|---|---|---|")
    print(f"| qmind_ros | {seconds:.2f} s | {loss:.4f} | 1 |", flush=True)
    if with_peer:
        peer_seconds, loss = measure_peer()
        print(
            f"| quantum-mind | {peer_seconds:.0f} s | {loss:.4f} | {peer_seconds / seconds:.0f} |"
        )


if __name__ == "__main__":
    main()
