"""Random changes to each training window, which stand in for new people and dead sensors."""

import numpy as np

from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.learning import shift_and_scale
from qmind_ros.belief.parameters import ENERGY_ROWS, Encoder
from qmind_ros.belief.sequences import Batch, lengths_of

POSTURE = 0.5  # offset of each value, in its standard deviations
STYLE = 0.4  # offset of every feature
VIGOUR = 0.2  # log of the factor on each value's movement
INPUT_LOSS = 0.1  # the share of windows that lose an input, where there are several
DROPOUT = 0.15  # the share of hidden units that a window does without


def augment(batch: Batch, encoder: Encoder, random: np.random.Generator) -> None:
    """Changes the batch's features in place. Raw frames only ever lose an input."""
    scale = np.ones((len(batch), encoder.width), np.float32)
    shift = np.zeros_like(scale)
    if encoder.inputs > 1:
        lost = random.integers(round(encoder.inputs / INPUT_LOSS), size=(len(batch), 1))
        scale[lost == encoder.input_of_column] = 0.0
    if encoder.remembers:
        factors, offsets = _other_people(len(batch), encoder, random)
        shift[:, : offsets.shape[1]] = offsets
        scale[:, : factors.shape[1]] *= factors
    compiled(shift_and_scale)(batch.frames, batch.bounds, shift, scale)  # what is missing stays so


def kept_units(batch: Batch, hidden: int, random: np.random.Generator) -> np.ndarray:
    """(n, hidden) dropout's factor on each unit at each frame."""
    kept = (random.random((hidden, len(batch))) >= DROPOUT) / (1 - DROPOUT)
    return kept.T.astype(np.float32).repeat(lengths_of(batch.bounds), axis=0)


def _other_people(
    count: int, encoder: Encoder, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    rows, m = encoder.feature_mean.shape
    vigour = VIGOUR * random.standard_normal((count, 1, m))
    factors = np.ones((count, rows, m), np.float32)
    factors[:, 1:-ENERGY_ROWS] = np.exp(vigour)
    offsets = STYLE * random.standard_normal((count, rows, m), np.float32)
    offsets[:, 0] += POSTURE * random.standard_normal((count, m))
    offsets[:, -ENERGY_ROWS:] += 2 * vigour * encoder.feature_scale[-ENERGY_ROWS:]
    return factors.reshape(count, -1), offsets.reshape(count, -1)
