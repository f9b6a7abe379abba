"""The last step of a trained model, which makes its confidence match held-out accuracy."""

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
