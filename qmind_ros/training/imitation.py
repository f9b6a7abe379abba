"""Episodes as someone else might have performed them: at another pace, and along other axes."""

import numpy as np

from qmind_ros.belief.encoder import CLIP, Encoder
from qmind_ros.training.dataset import Dataset

PACE = 0.15  # log of the factor on speed
SKEW = 0.2  # how much of the movement in other values each value takes on


def imitate(data: Dataset, encoder: Encoder, random: np.random.Generator) -> Dataset:
    values, labels = [], []
    for first, end in zip(data.bounds, data.bounds[1:], strict=False):
        times = np.arange(end - first) * np.exp(PACE * random.standard_normal())
        # Someone quicker holds their last pose, for up to a second.
        times = (first + times[times < end - first + data.rate]).clip(max=end - 1)
        before = times.astype(int)
        earlier, later = data.values[before], data.values[np.minimum(before + 1, end - 1)]
        paced = earlier + (times - before)[:, None] * np.nan_to_num(later - earlier)
        values.append(paced + _skew(paced, encoder, random))
        labels.append(data.labels[before])
    return Dataset.of(data.intents, data.rate, data.input_of_value, values, labels, data.bags)


def _skew(values: np.ndarray, encoder: Encoder, random: np.random.Generator) -> np.ndarray:
    m, scale = values.shape[1], encoder.value_scale
    movement = np.nan_to_num((values - values[0]) * scale).clip(-2 * CLIP, 2 * CLIP)
    mixed = movement @ random.normal(0.0, SKEW / np.sqrt(m), (m, m))
    return np.divide(mixed, scale, out=np.zeros_like(mixed), where=scale > 0)
