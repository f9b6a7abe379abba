"""From frames to causal features."""

import numpy as np

from qmind_ros.belief.kernels.features import encode_frames
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.parameters import ENERGY_SECONDS, Encoder
from qmind_ros.belief.sequences import as_rows


class RunningEncoder:
    """An encoder's memory of one episode, which each call carries on."""

    def __init__(self, encoder: Encoder) -> None:
        inputs, seconds = encoder.input_of_value, 1 / encoder.rate
        share = 1 / np.bincount(inputs)[inputs]
        of_values = encoder.value_mean, encoder.value_scale, share
        constants = np.vstack([*of_values, encoder.feature_mean, encoder.feature_scale])
        self._values, self._features = len(inputs), encoder.width
        self._encode = compiled(encode_frames)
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
        """(n, width) features of the frames (n, m), of which the `fresh` ones start an episode."""
        features = np.empty((len(fresh), self._features))
        self._encode(*self._arguments, as_rows(values, len(fresh), self._values), fresh, features)
        return features
