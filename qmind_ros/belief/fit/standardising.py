"""Fitting an `Encoder`, whose values and features then have a mean of zero and a spread of one."""

from dataclasses import replace

import numpy as np

from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.parameters import ENERGY_BANDS, Encoder, feature_rows
from qmind_ros.belief.sequences import chunks

TIME_SCALES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
BANDS = 5


def fit_encoder(
    values: np.ndarray, fresh: np.ndarray, input_of_value: np.ndarray, rate: float, memory: bool
) -> Encoder:
    """The encoder that standardises these frames. With no `memory` it does nothing else."""
    usable = [scale for scale in TIME_SCALES[:-ENERGY_BANDS] if scale * rate >= 0.9]
    first = TIME_SCALES.index(usable[0]) if usable else len(TIME_SCALES) - ENERGY_BANDS
    time_scales = np.array(TIME_SCALES[first : first + BANDS] if memory else [])
    shape = feature_rows(len(time_scales)), values.shape[1]
    mean, scale = _spreads(values)
    # A provisional scale keeps every raw feature inside the clip while its spread is measured.
    shrink = 1e-3
    encoder = Encoder(
        rate,
        time_scales,
        input_of_value,
        mean,
        scale,
        np.zeros(shape),
        np.full(shape, shrink),
    )
    running, sums = RunningEncoder(encoder), np.zeros((2, *shape))
    for rows in chunks(len(values), encoder.width):
        features = running.advance(values[rows], fresh[rows])[:, : sums[0].size] / shrink
        sums += np.reshape([features.sum(axis=0), (features**2).sum(axis=0)], sums.shape)
    feature_mean, square = sums / np.maximum(np.isfinite(values).sum(axis=0), 1)
    deviation = np.sqrt(np.maximum(square - feature_mean**2, 0.0))
    feature_scale = np.where(deviation > 1e-4, 1 / np.maximum(deviation, 1e-4), 0.0)
    feature_mean[0], feature_scale[0] = 0.0, 1.0
    return replace(encoder, feature_mean=feature_mean, feature_scale=feature_scale)


def _spreads(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's mean and scale, which a few wild samples do not move."""
    mean, scale = np.zeros((2, values.shape[1]))
    for j, column in enumerate(values.T):
        samples = column[np.isfinite(column)]
        if not len(samples):
            continue
        low, high = np.quantile(samples, [0.01, 0.99])
        if high > low:
            samples = samples.clip(low - (high - low), high + (high - low))
        mean[j], deviation = samples.mean(), samples.std()
        scale[j] = 1 / deviation if 1e-12 * abs(mean[j]) < deviation < np.inf else 0.0
    return mean, scale
