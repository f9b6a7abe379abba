"""Fitting a `Calibration` to held-out beliefs."""

import math

import numpy as np
from scipy.optimize import minimize

from qmind_ros.belief.ensemble import POWERS, Calibration
from qmind_ros.belief.reading import calibrate

MOST_FRAMES = 10_000  # neighbours say the same, and there are only two numbers to fit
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

    def loss(logs: np.ndarray) -> float:
        calibrated = calibrate(Calibration(base_rates, *np.exp(logs).tolist()), probs)
        return weights @ log_losses(calibrated, labels) + 0.25 * logs[0] ** 2 / episodes

    bounds = [0.999 * np.log(POWERS), np.log(FLOORS)]
    best = minimize(loss, [0.0, math.log(0.03)], method="L-BFGS-B", bounds=bounds, tol=1e-6)
    return Calibration(base_rates, *np.exp(best.x).tolist())


def log_losses(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(probs[np.arange(len(labels)), labels])
