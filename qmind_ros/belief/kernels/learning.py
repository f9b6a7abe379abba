"""The parts of a training step that go entry by entry.

As numpy each would be a dozen calls, and threads would hand over the GIL at every one.
"""

import math

import numpy as np

MOMENTUM, SMOOTHING = 0.9, 0.99


def adam_step(
    theta: np.ndarray,  # changed, like the next two
    mean: np.ndarray,
    square: np.ndarray,
    gradient: np.ndarray,
    clip: float,  # the factor on the gradient
    rates: np.ndarray,
    decays: np.ndarray,
    pace: float,  # the factor on the rates
    step: int,  # from 1
) -> None:
    unbiased = math.sqrt(1 - SMOOTHING**step) / (1 - MOMENTUM**step)
    for k in range(len(theta)):
        slope = gradient[k] * clip
        mean[k] += (1 - MOMENTUM) * (slope - mean[k])
        square[k] += (1 - SMOOTHING) * (slope * slope - square[k])
        direction = unbiased * mean[k] / (math.sqrt(square[k]) + 1e-10)
        theta[k] -= pace * rates[k] * (direction + decays[k] * theta[k])


def shift_and_scale(
    features: np.ndarray, bounds: np.ndarray, offsets: np.ndarray, factors: np.ndarray
) -> None:
    """In place, with a row of `offsets` and `factors` for each sequence. A zero stays zero."""
    for s in range(len(bounds) - 1):
        offset, factor = offsets[s], factors[s]
        for t in range(bounds[s], bounds[s + 1]):
            row = features[t]
            for k in range(len(row)):
                row[k] = (row[k] + offset[k] if row[k] != 0 else row[k]) * factor[k]
