"""Adam, with a learning rate that warms up and then falls to zero along a cosine."""

import math
from collections.abc import Callable

import numpy as np

from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.learning import adam_step

WARM_UP = 0.05  # as a share of the steps
MOST_GROWTH = 3.0  # of a gradient's norm over the usual, so that one wild batch does little harm


def descend(
    gradient_at: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    steps: int,
    rate: float | np.ndarray,
    decay: float | np.ndarray = 0.0,
) -> np.ndarray:
    """θ after `steps` steps. `rate`, and the decoupled weight `decay`, may differ by parameter."""
    theta, mean, square = start.copy(), np.zeros_like(start), np.zeros_like(start)
    rates, decays = np.full_like(start, rate), np.full_like(start, decay)
    take_step, usual_norm = compiled(adam_step), math.inf
    for step in range(1, steps + 1):
        gradient = gradient_at(theta)
        norm = math.sqrt(gradient @ gradient)
        if not 0 < norm < math.inf:
            continue
        allowed = min(norm, MOST_GROWTH * usual_norm)
        usual_norm = allowed if usual_norm == math.inf else 0.9 * usual_norm + 0.1 * allowed
        progress = step / (steps + 1)
        pace = min(1.0, progress / WARM_UP) * 0.5 * (1 + math.cos(math.pi * progress))
        take_step(theta, mean, square, gradient, allowed / norm, rates, decays, pace, step)
    return theta
