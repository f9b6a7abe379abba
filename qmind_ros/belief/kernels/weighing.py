"""The evidence of each frame. As numpy, a single frame would take a dozen slow calls."""

import functools
import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel


def weigh_linearly(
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


def finish_network(
    units: np.ndarray,  # (n, members, d + signals + hidden): the hidden ones are activated in place
    second_layer: np.ndarray,  # (members, d, hidden)
    kept: np.ndarray,  # (n or 0, hidden)
    logits: np.ndarray,  # (members, n, d), written
    context: np.ndarray,  # (members, n, signals), written
) -> None:
    d, signals = logits.shape[2], context.shape[2]
    for t in range(len(units)):
        for member in range(len(second_layer)):
            own = units[t, member]
            hidden = own[d + signals :]
            for k in range(len(hidden)):
                hidden[k] = max(hidden[k], 0) * (kept[t, k] if len(kept) else 1)
            for z in range(d):
                logits[member, t, z] = own[z] + _dot(hidden, second_layer[member, z])
            find_context(1.0, own[d:], context[member, t])


def reverse_network(
    units: np.ndarray,  # (n, d + signals + hidden) of one member, as `finish_network` left them
    second_layer: np.ndarray,  # (d, hidden)
    kept: np.ndarray,  # (n or 0, hidden)
    context: np.ndarray,  # (n, signals)
    logits_bar: np.ndarray,  # (n, d)
    context_bar: np.ndarray,  # (n, signals)
    units_bar: np.ndarray,  # like units, written
) -> None:
    d, signals = logits_bar.shape[1], context.shape[1]
    for t in range(len(units)):
        hidden, hidden_bar = units[t, d + signals :], units_bar[t, d + signals :]
        for k in range(signals):
            units_bar[t, d + k] = (1.0 - context[t, k] ** 2) * context_bar[t, k]
        for k in range(len(hidden)):
            hidden_bar[k] = 0.0
        for z in range(d):
            units_bar[t, z] = logits_bar[t, z]
            logit_bar = units_bar[t, z]
            for k in range(len(hidden)):
                hidden_bar[k] += logit_bar * second_layer[z, k]
        for k in range(len(hidden)):
            hidden_bar[k] = hidden_bar[k] if hidden[k] > 0 else 0.0
        for k in range(len(hidden) if len(kept) else 0):
            hidden_bar[k] *= kept[t, k]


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
