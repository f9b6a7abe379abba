"""What a filter is shown of the frames: standardised values and, optionally, their recent past."""

from dataclasses import dataclass

import numpy as np

CLIP = 6.0  # standard deviations
UNFAMILIAR_MARGIN = 1.0  # standard deviations beyond all that training saw
ENERGY_BANDS = 2  # the fastest bands, whose energy is a feature
ENERGY_SECONDS = (0.1, 0.5)
ENERGY_ROWS = ENERGY_BANDS * len(ENERGY_SECONDS)


@dataclass(frozen=True)
class Encoder:
    """Causal features, in rows of m, followed by the time and each input's presence.

    The first row is the standardised frame. With time scales there follow: the displacement since
    the episode began; the band between each exponential average and the next; and the log energies
    of the fastest bands. A missing value gives zeros, and an input's presence takes the place
    of a bias, so that what is missing is no evidence.
    """

    rate: float
    time_scales: np.ndarray  # in seconds; none switches the encoder off
    input_of_value: np.ndarray  # (m,)
    value_mean: np.ndarray  # (m,)
    value_scale: np.ndarray  # (m,): 1 / standard deviation, or 0 for a constant
    value_range: np.ndarray  # (2, m): the least and the greatest in training
    feature_mean: np.ndarray  # (rows, m)
    feature_scale: np.ndarray  # (rows, m)

    @property
    def remembers(self) -> bool:
        return len(self.time_scales) > 0

    @property
    def inputs(self) -> int:
        return int(self.input_of_value.max()) + 1

    @property
    def width(self) -> int:
        return self.feature_mean.size + 1 + self.inputs

    @property
    def input_of_column(self) -> np.ndarray:
        """The input that each feature comes from; −1 for the time."""
        rows = np.tile(self.input_of_value, len(self.feature_mean))
        return np.concatenate([rows, [-1], np.arange(self.inputs)])

    def is_unfamiliar(self, values: np.ndarray) -> np.ndarray:
        """Whether each of the values (..., m) lies well outside the training data."""
        low, high = self.value_range
        return np.maximum(low - values, values - high) * self.value_scale > UNFAMILIAR_MARGIN


def feature_rows(time_scales: int) -> int:
    return 2 + time_scales + ENERGY_ROWS if time_scales else 1
