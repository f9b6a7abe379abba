"""Taking out of the training data what no model should learn from: glitches, and mere jitter."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from qmind_ros.training.dataset import Dataset

GLITCH_WIDTHS = 1000.0  # how far a brief excursion must leave a value's range, in its widths
NEARLY_CONSTANT = 0.02  # a spread below this share of the input's largest value
JITTER_BLOCK = 10  # frames
LEAST_JITTER_BLOCKS = 20
MOST_JITTER_STRUCTURE = 1.5  # times the variance among blocks that white noise has


def without_glitches(data: Dataset) -> tuple[Dataset, np.ndarray]:
    """The data with each sample that holds a glitch missing, and the count for each input."""
    hit = np.zeros((len(data.values), data.input_of_value.max() + 1), bool)
    for column, owner in zip(data.values.T, data.input_of_value, strict=True):
        samples = column[np.isfinite(column)]
        # Repeats are dropped first, since a slow sensor's glitch lasts for several frames.
        changes = samples[np.diff(samples, prepend=np.nan) != 0]
        if len(changes) >= JITTER_BLOCK:
            lasting = median_filter(changes, 7, mode="mirror")
            reach = GLITCH_WIDTHS * max(np.ptp(lasting), 1.0)
            hit[:, owner] |= (column < lasting.min() - reach) | (column > lasting.max() + reach)
    values = (
        np.where(hit[:, data.input_of_value], np.nan, data.values) if hit.any() else data.values
    )
    return replace(data, values=values), hit.sum(axis=0)


def without_jitter(data: Dataset) -> tuple[Dataset, np.ndarray]:
    """The data with each value that is only noise round a constant made constant, and which.

    Standardising would blow such noise up, and the model would then miss it when it goes.
    """
    columns = [column[np.isfinite(column)] for column in data.values.T]
    sizes = np.array([np.sqrt(np.mean(each**2)) if len(each) else 0.0 for each in columns])
    is_jitter, values = np.zeros(len(columns), bool), data.values
    for j, samples in enumerate(columns):
        largest = sizes[data.input_of_value == data.input_of_value[j]].max()
        if len(samples) and 0 < samples.std() < NEARLY_CONSTANT * largest and _is_white(samples):
            values = values if is_jitter.any() else values.copy()
            is_jitter[j], values[np.isfinite(values[:, j]), j] = True, samples.mean()
    return replace(data, values=values), is_jitter


def _is_white(samples: np.ndarray) -> bool:
    """Whether neither the level nor the loudness differs between blocks by more than chance."""
    changes = samples[np.diff(samples, prepend=np.nan) != 0]
    count = len(changes) // JITTER_BLOCK
    if count < LEAST_JITTER_BLOCKS:
        return False
    blocks = changes[: count * JITTER_BLOCK].reshape(count, JITTER_BLOCK) - changes.mean()
    return all(
        JITTER_BLOCK * each.mean(axis=1).var() < MOST_JITTER_STRUCTURE * each.var()
        for each in (blocks, np.abs(blocks))
    )
