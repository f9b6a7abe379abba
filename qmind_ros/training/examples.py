"""Choosing the examples that a model stores, and how much they count."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from qmind_ros.belief.examples import distances_to, keys_of, pool
from qmind_ros.belief.inference import calibrate
from qmind_ros.belief.kernels.neighbours import NEAREST
from qmind_ros.belief.parameters import POWERS, Calibration, Examples, main_axes
from qmind_ros.belief.sequences import bounds_of, chunks
from qmind_ros.training.calibrating import FLOORS, log_losses, thinned
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.features import FeatureSet
from qmind_ros.training.folds import FOLDS, Folds
from qmind_ros.training.workers import Stage, Workers

MOST_EXAMPLES = 1500
# The powers on the filter's belief and on the distances: where the fit is held, and their units.
USUAL_POWERS, POWER_UNITS = np.array([0.5, 1.5]), np.array([1.0, 3.0])
POWER_BOUNDS = (0.05, POWERS[1]), (0.0, 12.0)
PULL = 2.0  # episodes
NOVEL_SHARE = 0.05  # of an intent's held-out frames lie past its limit
_LEAST_FRAMES = 20  # to set that limit by
MEASURING = Stage("Choosing examples", 0.95, 0.97)


def choose_examples(
    data: FeatureSet, folds: Folds, seed: int, workers: Workers
) -> tuple[Examples, np.ndarray]:
    """The examples, and each frame's distances (n, K) to those that are not of its own fold."""
    fold_of_frame = folds.of_episode[folds.data.episode_of_frame]
    rows = _draw(data, fold_of_frame, np.random.default_rng(seed))
    projection = main_axes(data.features[rows])
    owns = [np.flatnonzero(fold_of_frame == fold) for fold in range(len(folds))]
    jobs = [(data, own, np.setdiff1d(rows, own, True), projection) for own in owns]
    distances = np.empty((len(data.labels), data.intents))
    distances[np.concatenate(owns)] = np.concatenate(workers.compute(_measure, jobs, MEASURING))
    return _examples_at(rows, data, projection), distances


def _measure(
    data: FeatureSet, frames: np.ndarray, rows: np.ndarray, projection: np.ndarray, *_: object
) -> np.ndarray:
    """The distances from these frames to examples made of those `rows`."""
    examples, parts = _examples_at(rows, data, projection), chunks(len(frames), data.encoder.width)
    keys = (keys_of(projection, data.features[frames[part]]) for part in parts)
    return np.concatenate([distances_to(examples, each) for each in keys])


def renew_examples(old: Examples, data: FeatureSet, seed: int) -> Examples:
    """Others, drawn from all of `data`, whose distances mean what those of the old ones did."""
    rows = _draw(data, np.zeros(len(data.labels), int), np.random.default_rng(seed))
    new = _examples_at(rows, data, old.projection)
    return replace(old, keys=new.keys, bounds=new.bounds)


def _examples_at(rows: np.ndarray, data: FeatureSet, projection: np.ndarray) -> Examples:
    bounds = bounds_of(np.bincount(data.labels[rows], minlength=data.intents))
    keys = keys_of(projection, data.features[rows])
    return replace(Examples.none(projection, data.intents), keys=keys, bounds=bounds)


def _draw(data: FeatureSet, fold_of_frame: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As many frames of each intent, in the intents' order, and some from every fold."""
    rows, most = [], MOST_EXAMPLES // data.intents
    for intent in range(data.intents):
        own = random.permutation(np.flatnonzero(data.labels == intent))
        firsts = [own[fold_of_frame[own] == fold][:NEAREST] for fold in range(FOLDS)]
        chosen = dict.fromkeys(np.concatenate([*firsts, own[:most]]).tolist())
        rows += [*chosen][:most]
    return np.array(rows)


def fit_pooling(
    born: np.ndarray, distances: np.ndarray, data: Dataset, may_sharpen: bool
) -> tuple[Calibration, float]:
    """The calibration, and the examples' weight, of least log loss on held-out beliefs."""
    rows = thinned(data.weights)
    born, distances, labels = born[rows], distances[rows], data.labels[rows]
    weights = data.weights[rows] / data.weights[rows].sum()
    pull = PULL / len(data.example_starts)

    def loss(theta: np.ndarray) -> float:
        power, on_distances, floor = theta.tolist()
        pooled = pool(on_distances / power, born, distances)
        probs = calibrate(Calibration(data.base_rates, power, floor), pooled)
        strain = (theta[:2] - USUAL_POWERS) / POWER_UNITS
        return weights @ log_losses(probs, labels) + pull * strain @ strain

    theta = minimize(loss, [*USUAL_POWERS, 0.01], bounds=[*POWER_BOUNDS, FLOORS]).x
    power, on_distances, floor = theta.tolist()
    excess = 1.0 if may_sharpen else max(float((theta[:2] / POWER_UNITS).sum()), 1.0)
    calibration = Calibration(data.base_rates, max(power / excess, POWERS[0]), floor)
    return calibration, on_distances / power


def fit_distance_scale(probs: np.ndarray, distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(K, 2) the usual distance, and the limit, of the frames that were rightly recognised."""
    scale = []
    for intent in range(probs.shape[1]):
        own = labels == intent
        recognised = own & (probs[:, intent] > 0.5)
        rows = recognised if np.count_nonzero(recognised) >= _LEAST_FRAMES else own
        scale.append(np.quantile(distances[rows, intent], [0.5, 1 - NOVEL_SHARE]))
    return np.array(scale)
