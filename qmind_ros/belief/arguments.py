"""Checks of what Python callers give to `COBRA`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.belief.sequences import bounds_of

Sequences = np.ndarray | Sequence[ArrayLike]
LARGEST_GENERATOR = 1e6  # beyond it the rounding of H itself decides the rotation


def as_features(x: Sequences, width: int) -> tuple[np.ndarray, np.ndarray]:
    """All frames (n, m + 1), each with a one for the bias, and the sequences' bounds."""
    problem = f"x must have the shape (N, T, {width}), or be a list of (T_i, {width}), not empty."
    if isinstance(x, np.ndarray) and x.ndim == 3:
        parts, lengths = [x.reshape(len(x) * x.shape[1], x.shape[2])], np.full(len(x), x.shape[1])
    else:
        parts = [np.asarray(sequence, float) for sequence in x]
        lengths = np.array([len(part) if part.ndim == 2 else 0 for part in parts])
    if not len(lengths) or not lengths.all() or any(part.shape[1] != width for part in parts):
        raise ValueError(problem)
    bounds = bounds_of(lengths)
    features = np.empty((bounds[-1], width + 1))
    features[:, -1] = 1.0
    np.concatenate(parts, out=features[:, :-1])
    if not np.isfinite(features).all():
        row = np.flatnonzero(~np.isfinite(features).all(axis=1))[0]
        sequence = np.searchsorted(bounds, row, side="right") - 1
        raise ValueError(f"Frame {row - bounds[sequence]} of sequence {sequence} is not finite.")
    return features, bounds


def as_labels(y: ArrayLike, sequences: int, hypotheses: int) -> np.ndarray:
    labels = np.asarray(y)
    if labels.shape != (sequences,):
        raise ValueError(f"y must have one label for each of the {sequences} sequences.")
    if (
        labels.dtype.kind not in "biuf"
        or not ((labels >= 0) & (labels < hypotheses) & (labels == np.floor(labels))).all()
    ):
        raise ValueError(f"Labels must be whole numbers from 0 to {hypotheses - 1}.")
    return labels.astype(np.int64)


def check_parameters(
    generators: np.ndarray, slopes: np.ndarray, bias: np.ndarray, prior: np.ndarray, g: float
) -> None:
    if slopes.ndim != 2:
        raise ValueError(f"W must have the shape (d, m), not {slopes.shape}.")
    d, m = slopes.shape
    given = {"H": generators, "W": slopes, "b": bias, "prior": prior}
    for (name, array), shape in zip(
        given.items(), [(m + 1, d, d), (d, m), (d,), (d,)], strict=True
    ):
        if array.shape != shape:
            raise ValueError(f"{name} must have the shape {shape} to match W, not {array.shape}.")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite.")
    size = np.abs(generators).max(initial=1.0)
    if size > LARGEST_GENERATOR:
        raise ValueError(f"The entries of H must be at most {LARGEST_GENERATOR:g} in size.")
    if np.abs(generators - generators.conj().swapaxes(1, 2)).max(initial=0.0) > 1e-8 * size:
        raise ValueError("Each H_k must be Hermitian. Use (H + H†) / 2.")
    if (prior < 0).any() or abs(prior.sum() - 1) > 1e-6:
        raise ValueError("prior must be probabilities that sum to 1.")
    if not 0 <= g <= 1:
        raise ValueError(f"g must be from 0 to 1, not {g}.")
