"""Fitting a `Calibration` to held-out beliefs."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize_scalar

from qmind_ros.belief.inference import calibrate
from qmind_ros.belief.parameters import POWERS, Calibration
from qmind_ros.training.dataset import Dataset

MOST_FRAMES = 5000  # neighbours say the same
FLOORS = (1e-4, 0.999)
WARM_UP_SECONDS = 1.5


def fit_calibration(
    probs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    base_rates: np.ndarray,
    episodes: int,
) -> Calibration:
    """The least log loss, held near a power of one by as much as one more episode would weigh."""
    rows = thinned(weights)
    probs, labels, weights = probs[rows], labels[rows], weights[rows] / weights[rows].sum()

    def best_floor(log_power: float) -> OptimizeResult:
        tempered = calibrate(Calibration(base_rates, math.exp(log_power)), probs)
        own, base = tempered[np.arange(len(labels)), labels], base_rates[labels]
        return _least(lambda floor: -weights @ np.log(own + floor * (base - own)), FLOORS, 1e-3)

    # One search inside the other, as a joint one can stall where either erases all evidence.
    log_power = _least(
        lambda x: best_floor(x).fun + 0.25 * x**2 / episodes, np.log(POWERS), tolerance=1e-2
    ).x
    return Calibration(base_rates, math.exp(log_power), float(best_floor(log_power).x))


def thinned(weights: np.ndarray) -> np.ndarray:
    """Enough of the labelled frames to fit a few numbers to."""
    rows = np.flatnonzero(weights)
    return rows[:: 1 + len(rows) // MOST_FRAMES]


def fit_warm_up(
    calibration: Calibration, born: np.ndarray, stages: np.ndarray, data: Dataset
) -> Calibration:
    """Less confidence in an episode's first frames, where held-out episodes show it to be unearned.

    The loss weighs those frames so little that a filter may start out sure of the usual intent.
    """
    factors = [0.0]
    for stage in range(1, 2 + math.ceil(math.log2(max(WARM_UP_SECONDS * data.rate, 1)))):
        rows = np.flatnonzero((stages == stage) & (data.labels >= 0))
        episode = data.episode_of_frame[rows]
        weights = 1 / np.bincount(episode)[episode]
        factors.append(_best_factor(calibration, born[rows], data.labels[rows], weights))
    return calibration._replace(warm_up=np.array(factors))


def _best_factor(
    calibration: Calibration, born: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> float:
    """On the power, held near one by as much as one more episode would weigh."""

    def loss(factor: float) -> float:
        probs = calibrate(calibration._replace(power=factor * calibration.power), born)
        return weights @ log_losses(probs, labels) + (1 - factor) ** 2

    return float(min(np.linspace(1, 0, 21), key=loss))


def log_losses(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(probs[np.arange(len(labels)), labels])


def _least(loss: Callable[[float], float], bounds: ArrayLike, tolerance: float) -> OptimizeResult:
    return minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": tolerance})
