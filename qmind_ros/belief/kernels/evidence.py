"""One frame through a member's network."""

import functools
import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel


@kernel
def weigh_evidence(
    network: tuple[np.ndarray, ...], features: np.ndarray, units: np.ndarray
) -> bool:
    """Fills `units` with the logits, the context before its tanh, and the hidden layer."""
    first_layer, lone_features, second_layer = network
    d, first_hidden = len(second_layer), len(units) - second_layer.shape[1]
    total = 0.0
    for j in range(len(units)):
        k = lone_features[j]
        value = _dot(first_layer[j], features) if k < 0 else first_layer[j, k] * features[k]
        total += value
        units[j] = 0.0 if j >= first_hidden and value < 0.0 else value
    if first_hidden < len(units):
        for z in range(d):
            units[z] += _dot(second_layer[z], units[first_hidden:])
    return math.isfinite(total)


@kernel
def tanh(x: float) -> float:
    """Right to 2e-16, and several times as fast as libm's, which is right to the last digit."""
    return 1.0 - 2.0 / (math.exp(2.0 * x) + 1.0)


@functools.partial(kernel, any_order=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
