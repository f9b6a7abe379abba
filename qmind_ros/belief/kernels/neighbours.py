"""How far a frame lies from each intent's stored examples, and what follows from that."""

import math
from functools import partial

import numpy as np

from qmind_ros.belief.kernels.jit import kernel

NEAREST = 3
LEAST_SQUARE = 1e-3  # an exact match must not be infinite evidence


def make_keys(projection: np.ndarray, features: np.ndarray, keys: np.ndarray) -> None:
    """A key is a unit vector, or zero for a frame in which all is missing."""
    for t in range(len(features)):
        for axis in range(len(projection)):
            keys[t, axis] = _dot(projection[axis], features[t])
        scale = 1.0 / (math.sqrt(_dot(keys[t], keys[t])) + 1e-6)
        for axis in range(len(projection)):
            keys[t, axis] *= scale


def hold_keys(last: np.ndarray, fresh: np.ndarray, keys: np.ndarray) -> None:
    """A frame in which all is missing is no news, and gets the key before it."""
    for t in range(len(keys)):
        is_news = fresh[t] or _dot(keys[t], keys[t]) > 0
        for axis in range(len(last)):
            keys[t, axis] = last[axis] = keys[t, axis] if is_news else last[axis]


def measure_distances(
    examples: np.ndarray, bounds: np.ndarray, keys: np.ndarray, distances: np.ndarray
) -> None:
    """The log of the mean square distance from each key to each intent's three nearest."""
    for t in range(len(keys)):
        for intent in range(len(bounds) - 1):
            first = second = third = -1.0
            for row in range(bounds[intent], bounds[intent + 1]):
                cosine = _dot(examples[row], keys[t])
                if cosine > third:
                    third = min(cosine, second)
                    second = min(max(cosine, second), first)
                    first = max(cosine, first)
            square = 2.0 - 2.0 * (first + second + third) / NEAREST
            distances[t, intent] = math.log(max(square, 0.0) + LEAST_SQUARE)


def pool_distances(weight: float, born: np.ndarray, distances: np.ndarray, out: np.ndarray) -> None:
    """out ∝ born · exp(−weight · distances), row by row"""
    for t in range(len(born)):
        least, total = math.inf, 0.0
        for distance in distances[t]:
            least = min(least, distance)
        for z in range(born.shape[1]):
            out[t, z] = (born[t, z] + 1e-30) * math.exp(weight * (least - distances[t, z]))
            total += out[t, z]
        for z in range(born.shape[1]):
            out[t, z] /= total


def rate_familiarity(
    scale: np.ndarray, probs: np.ndarray, distances: np.ndarray, out: np.ndarray
) -> None:
    """1 up to the leading intent's usual distance, and a half at its limit."""
    for t in range(len(probs)):
        leader = probs[t].argmax()
        usual, limit = scale[leader, 0], scale[leader, 1]
        excess = (distances[t, leader] - usual) / max(limit - usual, 1e-6)
        out[t] = min(max(1.0 - 0.5 * excess, 0.0), 1.0)


@partial(kernel, any_order=True)
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0.0)
    for index in range(len(first)):
        total += first[index] * np.float32(second[index])
    return total
