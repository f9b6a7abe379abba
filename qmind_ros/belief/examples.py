"""Stored examples at work: they temper the belief, and tell when a frame fits no intent."""

import numpy as np

from qmind_ros.belief.kernels import neighbours
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.parameters import Examples
from qmind_ros.belief.sequences import as_rows

NOVEL = 0.5  # a frame that is less familiar than this fits no intent


def keys_of(projection: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(n, D) the directions of the features (n, F), by which frames are compared."""
    keys = np.empty((len(features), len(projection)), np.float32)
    features = as_rows(features, len(features), projection.shape[1])
    compiled(neighbours.make_keys)(projection, features, keys)
    return keys


def distances_to(examples: Examples, keys: np.ndarray) -> np.ndarray:
    """(n, K) log square distances, which are all equal if there are no examples."""
    if keys.shape[1] != examples.keys.shape[1]:
        raise ValueError(f"Keys of the shape {keys.shape} do not fit these examples.")
    distances = np.empty((len(keys), len(examples.bounds) - 1))
    compiled(neighbours.measure_distances)(examples.keys, examples.bounds, keys, distances)
    return distances


def pool(weight: float, born: np.ndarray, distances: np.ndarray) -> np.ndarray:
    pooled = np.empty(born.shape)
    compiled(neighbours.pool_distances)(weight, born, as_rows(distances, *born.shape), pooled)
    return pooled


def familiarity_of(examples: Examples, probs: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1"""
    rated, shape = np.empty(len(probs)), (len(probs), len(examples.distance_scale))
    arrays = as_rows(probs, *shape), as_rows(distances, *shape)
    compiled(neighbours.rate_familiarity)(examples.distance_scale, *arrays, rated)
    return rated
