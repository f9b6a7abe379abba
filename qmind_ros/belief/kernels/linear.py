"""Linear evidence. It is a kernel so that `COBRA` can take a whole frame in one call."""

import functools
import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel


def weigh_frames(
    weights: np.ndarray,  # (members, d, F)
    beta: float,
    features: np.ndarray,  # (n, F)
    logits: np.ndarray,  # (members, n, d), written
    context: np.ndarray,  # (members, n, signals), written
) -> None:
    for member in range(len(weights)):
        for t in range(len(features)):
            find_logits(weights[member], features[t], logits[member, t])
            find_context(beta, features[t], context[member, t])


@kernel
def find_logits(weights: np.ndarray, features: np.ndarray, logits: np.ndarray) -> None:
    """The features may leave out the last, which is then the one of a bias."""
    last = weights.shape[1] - 1
    factor = features[last] if last < len(features) else 1.0
    for z in range(len(weights)):
        logits[z] = factor * weights[z, last] + _dot(features[:last], weights[z])


@kernel
def find_context(beta: float, features: np.ndarray, context: np.ndarray) -> None:
    for k in range(len(context)):
        # tanh, right to 2e-16, and several times as fast as libm's
        context[k] = 1.0 - 2.0 / (math.exp(2.0 * beta * features[k]) + 1.0)


@functools.partial(kernel, any_order=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
