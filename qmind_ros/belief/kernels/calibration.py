"""A trained model's last step: matching its confidence to held-out accuracy."""

import math

import numpy as np

SMALLEST = 1e-30


def count_evidence(
    longest_gap: float,
    counts: np.ndarray,  # (2,), carried on: frames with evidence, and frames since the last
    values: np.ndarray,  # (n, m)
    fresh: np.ndarray,  # (n,)
    stages: np.ndarray,  # (n,), written: 0 for no such frame, 1 for one, 2 for two, 3 up to four...
) -> None:
    for t in range(len(values)):
        counts[1] += 1
        if fresh[t] or counts[1] > longest_gap + 1:
            counts[0] = 0
        for value in values[t]:
            if math.isfinite(value):
                counts[0], counts[1] = counts[0] + 1, 0
                break
        stages[t] = 1 + math.ceil(math.log2(counts[0])) if counts[0] else 0


def calibrate_frames(
    base_rates: np.ndarray,
    power: float,
    floor: float,
    warm_up: np.ndarray,
    born: np.ndarray,
    stages: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = (1 − floor) q + floor · base, where q ∝ base · (born / base)^power, row by row"""
    for t in range(len(born)):
        own_power = power * warm_up[stages[t]] if stages[t] < len(warm_up) else power
        total = 0.0
        for z in range(len(base_rates)):
            out[t, z] = base_rates[z] * ((born[t, z] + SMALLEST) / base_rates[z]) ** own_power
            total += out[t, z]
        for z in range(len(base_rates)):
            out[t, z] = (1.0 - floor) * out[t, z] / total + floor * base_rates[z]
