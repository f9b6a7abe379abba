"""From features to logits and context, for the robot and for training alike."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.weighing import finish_network, weigh_linearly
from qmind_ros.belief.parameters import Evidence, LinearEvidence

ALL_KEPT = np.empty((0, 0), np.float32)


class Weighed(NamedTuple):
    logits: np.ndarray  # (members, n, d)
    context: np.ndarray  # (members, n, signals), which turns the basis of the next frame
    units: np.ndarray | None = None  # (n, members, rows) of a network's first layer


def weigh(evidence: Evidence, features: np.ndarray, kept: np.ndarray | None = None) -> Weighed:
    """A first layer works in the precision of `features` (n, F). `kept` scales hidden units."""
    weights = evidence.weights if isinstance(evidence, LinearEvidence) else evidence.first_layer
    (members, rows, width), n = weights.shape, len(features)
    if features.shape != (n, width):
        raise ValueError(f"Features must have the shape {n, width}, not {features.shape}.")
    if isinstance(evidence, LinearEvidence):
        logits, context = np.empty((members, n, rows)), np.empty((members, n, evidence.signals))
        compiled(weigh_linearly)(weights, evidence.beta, features, logits, context)
        return Weighed(logits, context)
    _, d, hidden = evidence.second_layer.shape
    if kept is not None and kept.shape != (n, hidden):
        raise ValueError(f"Dropout must have the shape {n, hidden}, not {kept.shape}.")
    first_layer = weights.reshape(-1, width).astype(features.dtype, copy=False)
    units = features.dot(first_layer.T).reshape(n, members, rows)
    logits, context = np.empty((members, n, d)), np.empty((members, n, rows - d - hidden))
    kept = ALL_KEPT if kept is None else kept
    compiled(finish_network)(units, evidence.second_layer, kept, logits, context)
    return Weighed(logits, context, units)
