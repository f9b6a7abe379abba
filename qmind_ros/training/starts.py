"""Where the parameters of a member begin."""

import math

import numpy as np

from qmind_ros.belief.fit.architecture import Architecture
from qmind_ros.belief.fit.gaussian import gaussian_evidence
from qmind_ros.belief.parameters import Encoder
from qmind_ros.training.features import FeatureSet

ANGLE = 0.5  # typical size of the random generator: H = 0 is a saddle
MEMORY_SECONDS = 1.0
MOST_GAUSSIAN_FRAMES = 100_000


def start(
    architecture: Architecture, data: FeatureSet, rows: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """θ, given the labelled `rows` that the member will learn from."""
    theta = np.zeros(architecture.size)
    blocks, d = architecture.blocks(theta), architecture.dimension
    totals = np.bincount(data.labels[rows], data.weights[rows], d) + 0.01 * data.weights[rows].sum()
    blocks["log_prior"][:] = np.log(totals / totals.mean())
    spreads = {
        "generators": ANGLE / math.sqrt(d * (1 + architecture.signals)),
        "context": 1 / math.sqrt(architecture.features),
        "hidden": 1 / math.sqrt(architecture.features),
        "output": 0.1,
        "states": 0.03,
    }
    for name, spread in spreads.items():
        blocks[name][:] = random.normal(0.0, spread, blocks[name].shape)
    if architecture.readout_dimension:  # close to the diagonal readout
        states = np.arange(d)
        blocks["states"][states % data.intents, states, 2 * states] += 1.0

    remembered = _remembered(data.encoder)
    blocks["log_gain"][:] = math.log(first_gain(data.encoder))
    if data.encoder.remembers:
        blocks["logit_leak"][:] = -5.0
        blocks["logit_tempering"][:] = -math.log(remembered)
        if not architecture.forgets:
            blocks["output"][:] /= remembered
    else:
        _start_gaussian(blocks["linear"], data, rows[:: 1 + len(rows) // MOST_GAUSSIAN_FRAMES])
        blocks["logit_leak"][:] = -6.0
        blocks["logit_tempering"][:] = -math.log(max(10.0, remembered))
    return theta


def first_gain(encoder: Encoder) -> float:
    return 1 / _remembered(encoder) if encoder.remembers else 1 / math.e


def _remembered(encoder: Encoder) -> float:
    """In frames."""
    return max(1.0, MEMORY_SECONDS * encoder.rate)


def _start_gaussian(linear: np.ndarray, data: FeatureSet, rows: np.ndarray) -> None:
    """Each value's share of the bias goes to its input, and so is missing when that is."""
    m, inputs = len(data.encoder.value_mean), data.encoder.inputs
    frames = data.features[rows, :m].astype(float)
    linear[:, :m], biases = gaussian_evidence(frames, data.labels[rows], len(linear))
    linear[:, -inputs:] = biases @ np.eye(inputs)[data.encoder.input_of_value]
