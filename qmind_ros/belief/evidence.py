"""From features to logits and context, for the robot and for training alike."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.linear import weigh_frames
from qmind_ros.belief.parameters import Evidence, LinearEvidence


class Weighed(NamedTuple):
    logits: np.ndarray  # (members, n, d)
    context: np.ndarray  # (members, n, signals), which turns the basis of the next frame
    hidden: np.ndarray | None = None  # (members, n, units) of a network


def weigh(evidence: Evidence, features: np.ndarray, kept: np.ndarray | None = None) -> Weighed:
    """A network works in the precision of `features` (n, F). `kept` scales its hidden units."""
    weights = evidence.weights if isinstance(evidence, LinearEvidence) else evidence.first_layer
    if features.ndim != 2 or features.shape[1] != weights.shape[2]:
        raise ValueError(f"Features must be (n, {weights.shape[2]}), not {features.shape}.")
    if isinstance(evidence, LinearEvidence):
        logits = np.empty((len(weights), len(features), weights.shape[1]))
        context = np.empty((len(weights), len(features), evidence.signals))
        compiled(weigh_frames)(weights, evidence.beta, features, logits, context)
        return Weighed(logits, context)
    output = evidence.second_layer.astype(features.dtype, copy=False)
    d, first_hidden = output.shape[1], weights.shape[1] - output.shape[2]
    units = features @ weights.astype(features.dtype, copy=False).swapaxes(1, 2)
    hidden = np.maximum(units[:, :, first_hidden:], 0)
    if kept is not None:
        hidden *= kept
    logits = units[:, :, :d] + hidden @ output.swapaxes(1, 2)
    return Weighed(logits, np.tanh(units[:, :, d:first_hidden]), hidden)
