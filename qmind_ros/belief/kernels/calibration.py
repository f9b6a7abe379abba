"""A trained model's last steps: matching its confidence to held-out accuracy, and measuring it."""

import numpy as np

SMALLEST = 1e-30


def calibrate_frames(
    base_rates: np.ndarray, power: float, floor: float, probs: np.ndarray, out: np.ndarray
) -> None:
    """out = (1 − floor) q + floor · base, where q ∝ base · (probs / base)^power, row by row"""
    for t in range(len(probs)):
        total = 0.0
        for z in range(len(base_rates)):
            out[t, z] = base_rates[z] * ((probs[t, z] + SMALLEST) / base_rates[z]) ** power
            total += out[t, z]
        for z in range(len(base_rates)):
            out[t, z] = (1.0 - floor) * out[t, z] / total + floor * base_rates[z]


def measure_entropy(probs: np.ndarray, out: np.ndarray) -> None:
    """In bits, row by row."""
    for t in range(len(probs)):
        out[t] = 0.0
        for p in probs[t]:
            out[t] -= p * np.log2(p) if p > 0.0 else 0.0
