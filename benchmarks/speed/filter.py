"""`COBRA` beside quantum-mind and JAX on one core, and its speed on awkward shapes.

python -m benchmarks.speed.filter [--alone]
"""

import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_seconds, print_table
from qmind_ros import COBRA
from qmind_ros.belief.kernels.exponential import RADIUS

# hypotheses, features, sequences, frames in each
SHAPES = [(3, 3, 160, 8), (5, 12, 64, 50), (8, 24, 64, 50), (16, 32, 32, 50)]
LIVE_FRAMES = 300


def parameters(d: int, m: int) -> dict[str, Any]:
    """Of the same sizes as the JAX baseline's."""
    rng = np.random.default_rng(0)
    real = 0.05 * rng.normal(size=(m + 1, d, d))
    mirrored = real.swapaxes(1, 2)
    generators = real + mirrored + 1j * (real - mirrored)
    slopes = 0.1 * rng.normal(size=(d, m))
    return {"H": generators, "W": slopes, "b": np.zeros(d), "prior": np.full(d, 1 / d), "g": 0.5}


def sequences(d: int, m: int, count: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    return rng.normal(size=(count, length, m)), rng.integers(d, size=count)


def live_seconds(model: Any, x: np.ndarray) -> float:
    belief, frames = model.start(), list(x.reshape(-1, x.shape[2])[:LIVE_FRAMES])

    def run() -> None:
        for frame in frames:
            belief.update(frame)
            _ = belief.coherence

    return best_seconds(run) / len(frames)


def batch_seconds(model: COBRA, x: Any, y: np.ndarray) -> tuple[float, float]:
    """For one frame of `trace`, and of `loss_and_gradient`."""
    frames = sum(map(len, x))
    calls = lambda: model.trace(x), lambda: model.loss_and_gradient(x, y)
    trace, gradient = (best_seconds(call) / frames for call in calls)
    return trace, gradient


def beside_peers() -> Iterator[list[str]]:
    from quantum_mind.belief import COBRA as PeerCOBRA

    from benchmarks.speed.jax_baseline import gradient_seconds

    for d, m, count, length in SHAPES:
        (x, y), frames = sequences(d, m, count, length), count * length
        model, peer = COBRA.from_parameters(**parameters(d, m)), PeerCOBRA(d, m)
        peer.theta = 0.05 * np.random.default_rng(0).normal(size=peer.n_params)
        ours = live_seconds(model, x), *batch_seconds(model, x, y)
        theirs = (
            live_seconds(peer, x),
            best_seconds(lambda peer=peer, x=x: peer.trace(x)) / frames,
            gradient_seconds(x, y, d) / frames,
        )
        yield [f"{d}, {m}"] + [
            f"{1e6 * own:.2f} / {1e6 * other:.1f} µs = **{other / own:.1f}×**"
            for own, other in zip(ours, theirs, strict=True)
        ]


def operations(d: int, m: int, x: np.ndarray) -> tuple[float, float]:
    """Floating-point operations in a frame's matrix products: forwards, and with the gradient."""
    generators = parameters(d, m)["H"]
    turns = generators[0] + np.tensordot(np.tanh(2 * x.reshape(-1, m)), generators[1:], 1)
    norms = (np.linalg.eigvalsh(turns) ** 6).sum(axis=1) ** (1 / 6)
    squarings = np.ceil(np.log2(norms / RADIUS)).clip(min=0)
    forwards = 8 * d**3 * (7 + squarings.mean()) + 4 * d * d * (m + 1)
    return forwards, forwards + 8 * d**3 * (12 + (3 * squarings - 1).clip(min=0).mean())


def by_dimension() -> Iterator[list[str]]:
    for d in (2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 16, 24):
        x, y = sequences(d, 12, 23, 41)
        seconds = batch_seconds(COBRA.from_parameters(**parameters(d, 12)), x, y)
        pairs = zip(seconds, operations(d, 12, x), strict=True)
        yield [str(d), *(f"{1e6 * s:.2f} µs, {work / s / 1e9:.0f} GFLOP/s" for s, work in pairs)]


def by_lengths() -> Iterator[list[str]]:
    model, rng = COBRA.from_parameters(**parameters(5, 12)), np.random.default_rng(2)
    for name, lengths in {
        "64 of 50 frames": [50] * 64,
        "640 of 50 frames": [50] * 640,
        "7 of 457 frames": [457] * 7,
        "64 of 1 to 100 frames": rng.integers(1, 101, 64),
        "one of 32,000 frames": [32_000],
    }.items():
        x, y = [rng.normal(size=(n, 12)) for n in lengths], rng.integers(5, size=len(lengths))
        yield [name, *(f"{1e6 * seconds:.2f} µs" for seconds in batch_seconds(model, x, y))]


def peak_gigaflops(size: int = 1000) -> float:
    matrix = np.random.default_rng(0).normal(size=(2, size, size))
    return 2 * size**3 / best_seconds(lambda: matrix[0] @ matrix[1]) / 1e9


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # JAX has no other switch for threads
    batch_calls = ["`trace`", "`loss_and_gradient`"]
    with threadpool_limits(1):
        if "--alone" not in sys.argv:
            calls = ["`update`, `.coherence` / quantum-mind", "`trace` / quantum-mind"]
            print_table(["d, m", *calls, "`loss_and_gradient` / JAX"], beside_peers())
        print_table(["d (m = 12)", *batch_calls], by_dimension())
        print(f"\nThe core's peak, in a large BLAS product, is {peak_gigaflops():.0f} GFLOP/s.")
        print_table(["Sequences (d = 5, m = 12)", *batch_calls], by_lengths())


if __name__ == "__main__":
    main()
