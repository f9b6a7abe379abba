"""The classical start of the evidence: a Gaussian for each hypothesis, with shared variances."""

import numpy as np


def gaussian_evidence(
    frames: np.ndarray, labels: np.ndarray, hypotheses: int
) -> tuple[np.ndarray, np.ndarray]:
    """W (d, m), and each feature's share (d, m) of b, so that W x + b is the log-likelihood."""
    membership = (labels == np.arange(hypotheses)[:, None]).astype(frames.dtype)
    counts = membership.sum(axis=1, keepdims=True)
    centre = frames.mean(axis=0)
    centred = frames - centre
    offsets = membership @ centred / np.maximum(counts, 1)
    spread = (centred**2).mean(axis=0)
    variance = np.maximum(spread - (counts * offsets**2).sum(axis=0) / len(frames), 0.01 * spread)
    slopes = np.divide(offsets, variance, out=np.zeros_like(offsets), where=variance > 1e-20)
    return slopes, -slopes * (centre + offsets / 2)
