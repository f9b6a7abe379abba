"""Running an `Encoder` over frames, and fitting its normalisation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qmind_ros.belief.encoder import ENERGY_BANDS, ENERGY_SECONDS, Encoder, feature_rows
from qmind_ros.belief.kernels.encoding import encode_frames
from qmind_ros.belief.kernels.jit import bound, compiled

TIME_SCALES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
BANDS = 5
CHUNK_FRAMES = 4096


class Encoding:
    """An encoder's memory of one episode, which each call carries on."""

    def __init__(self, encoder: Encoder) -> None:
        inputs, seconds = encoder.input_of_value, 1 / encoder.rate
        share = 1 / np.bincount(inputs)[inputs]
        of_values = encoder.value_mean, encoder.value_scale, share
        constants = np.vstack([*of_values, encoder.feature_mean, encoder.feature_scale])
        self.width = encoder.width
        self._arguments = (
            -np.expm1(-seconds / encoder.time_scales),
            -np.expm1(-seconds / np.array(ENERGY_SECONDS)),
            inputs.astype(np.int64),
            constants.T.copy(),
            seconds,
            np.zeros((len(inputs), len(encoder.feature_mean) + 1)),
            np.zeros(1),
        )

    def advance(self, values: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        features = np.empty((len(values), self.width))
        compiled(encode_frames)(*self._arguments, values, fresh, features)
        return features

    def stepper(
        self, values: np.ndarray, fresh: np.ndarray, features: np.ndarray
    ) -> Callable[[], None]:
        """`advance` on the caller's buffers."""
        return bound(encode_frames, 0, *self._arguments, values, fresh, features)


def chunks(frames: int) -> list[slice]:
    """Features are ten times the size of frames, so they are made a few thousand at a time."""
    return [slice(start, start + CHUNK_FRAMES) for start in range(0, frames, CHUNK_FRAMES)]


def fit_encoder(
    values: np.ndarray, fresh: np.ndarray, input_of_value: np.ndarray, rate: float, memory: bool
) -> Encoder:
    """The encoder that standardises these frames. With no `memory` it does nothing else."""
    usable = [scale for scale in TIME_SCALES[:-ENERGY_BANDS] if scale * rate >= 0.9]
    first = TIME_SCALES.index(usable[0]) if usable else len(TIME_SCALES) - ENERGY_BANDS
    time_scales = np.array(TIME_SCALES[first : first + BANDS] if memory else [])
    shape = feature_rows(len(time_scales)), values.shape[1]
    mean, scale, extremes = _spreads(values)
    # A provisional scale keeps every raw feature inside the clip while its spread is measured.
    shrink = 1e-3
    encoder = Encoder(
        rate,
        time_scales,
        input_of_value,
        mean,
        scale,
        extremes,
        np.zeros(shape),
        np.full(shape, shrink),
    )
    encoding, sums = Encoding(encoder), np.zeros((2, *shape))
    for rows in chunks(len(values)):
        features = encoding.advance(values[rows], fresh[rows])[:, : sums[0].size] / shrink
        sums += np.reshape([features.sum(axis=0), (features**2).sum(axis=0)], sums.shape)
    feature_mean, square = sums / np.maximum(np.isfinite(values).sum(axis=0), 1)
    deviation = np.sqrt(np.maximum(square - feature_mean**2, 0.0))
    feature_scale = np.where(deviation > 1e-4, 1 / np.maximum(deviation, 1e-4), 0.0)
    feature_mean[0], feature_scale[0] = 0.0, 1.0
    return replace(encoder, feature_mean=feature_mean, feature_scale=feature_scale)


def _spreads(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each value's mean, scale and range, which a few wild samples do not move."""
    m = values.shape[1]
    mean, scale, extremes = np.zeros(m), np.zeros(m), np.zeros((2, m))
    for j, column in enumerate(values.T):
        samples = column[np.isfinite(column)]
        if not len(samples):
            continue
        low, high = np.quantile(samples, [0.01, 0.99])
        if high > low:
            samples = samples.clip(low - (high - low), high + (high - low))
        mean[j], extremes[:, j] = samples.mean(), (samples.min(), samples.max())
        deviation = samples.std()
        scale[j] = 1 / deviation if 1e-12 * abs(mean[j]) < deviation < np.inf else 0.0
    return mean, scale, extremes
