"""How far a score might move on another sample of people."""

import numpy as np

RESAMPLES = 400


def mean_interval(totals: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """95% for Σ totals / Σ weights. Each entry is a bag or an episode, resampled as a whole."""
    random, count = np.random.default_rng(0), len(weights)
    draws = (random.integers(count, size=count) for _ in range(RESAMPLES))
    means = [totals[draw].sum() / weights[draw].sum() for draw in draws]
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return low, high
