"""Fitting a `Calibration` to held-out beliefs."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize_scalar

from qmind_ros.belief.ensemble import POWERS, Calibration
from qmind_ros.belief.reading import calibrate

MOST_FRAMES = 5000  # neighbours say the same, and there are only two numbers to fit
FLOORS = (1e-4, 0.999)


def fit_calibration(
    probs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    base_rates: np.ndarray,
    episodes: int,
) -> Calibration:
    """The least log loss, held near a power of one by as much as one more episode would weigh."""
    rows = np.flatnonzero(weights)
    rows = rows[:: 1 + len(rows) // MOST_FRAMES]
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


def log_losses(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(probs[np.arange(len(labels)), labels])


def _least(loss: Callable[[float], float], bounds: ArrayLike, tolerance: float) -> OptimizeResult:
    return minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": tolerance})
