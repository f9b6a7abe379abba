"""Training batches: whole short episodes and windows of long ones, disturbed as new people would."""

import numpy as np

from qmind_ros.belief.sequences import Batch, rows_between
from qmind_ros.training.dataset import Encoded
from qmind_ros.training.recipe import R

WHOLE_FRAMES = 128  # an episode of at most this many is never cut
INPUT_LOSS = 0.1  # the share of windows that lose an input, where there are several


class Windows:
    def __init__(self, data: Encoded, episodes: np.ndarray, random: np.random.Generator) -> None:
        self._data, self._random = data, random
        self._encoded = len(data.encoder.time_scales) > 0
        # A window opens with frames that only settle the belief. Raw frames need more of them.
        settling = R.burn if self._encoded else int(np.clip(data.encoder.rate / 2, 16, 128))
        span = R.span if self._encoded else 3 * settling
        spans = [
            (max(first, start - settling), start, min(start + step, last))
            for first, last in zip(data.bounds[episodes], data.bounds[episodes + 1], strict=True)
            for step in [span if last - first > WHOLE_FRAMES else WHOLE_FRAMES]
            for start in range(first, last, step)
        ]
        self._opens, self._starts, self._ends = np.transpose(spans)
        # Rare intents are drawn more often and weighed down again, which steadies their gradient.
        totals = np.bincount(np.maximum(data.labels, 0), data.weights, data.outcomes)
        summed = np.r_[0, np.cumsum(data.weights / np.sqrt(totals[data.labels]))]
        chances = summed[self._ends] - summed[self._starts]
        self._chances = chances / chances.sum()
        self._cumulative = np.cumsum(self._chances)
        usual_length = self._chances @ (self._ends - self._opens)
        self._count = int(np.clip(R.frames / usual_length, 4, 128))

    def draw(self) -> Batch:
        data = self._data
        # Evenly spaced draws cover the people and intents better than independent ones.
        marks = (np.arange(self._count) + self._random.random(self._count)) / self._count
        chosen = np.searchsorted(self._cumulative, marks * self._cumulative[-1], side="right")
        rows, bounds = rows_between(self._opens[chosen], self._ends[chosen])
        lengths = np.diff(bounds)
        scored = rows >= np.repeat(self._starts[chosen], lengths)
        weights = data.weights[rows] * scored / np.repeat(self._chances[chosen], lengths)
        features = self._disturb(data.features[rows], lengths)
        return Batch(features, data.labels[rows], weights / weights.sum(), bounds)

    def _disturb(self, features: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        encoder, random = self._data.encoder, self._random
        rows, m = encoder.feature_mean.shape
        n = self._count
        scale, offset = (
            np.ones((n, encoder.width), np.float32),
            np.zeros((n, encoder.width), np.float32),
        )
        if self._encoded:
            o = R.noise * random.standard_normal((n, rows, m), np.float32)
            s = np.ones((n, rows, m), np.float32)
            o[:, 0] += R.offset * random.standard_normal((n, m))
            gain = R.gain * random.standard_normal((n, 1, m))
            s[:, 1:7] *= np.exp(gain)
            o[:, 7:] += 2 * gain * encoder.feature_scale[7:]
            if R.drop_channel:
                keep = random.random((n, 1, m)) > R.drop_channel
                s *= keep / (1 - R.drop_channel)
            scale[:, : rows * m], offset[:, : rows * m] = s.reshape(n, -1), o.reshape(n, -1)
        else:
            offset[:, :m] = R.raw_offset * random.standard_normal((n, m))
        if encoder.inputs > 1:
            lost = random.integers(round(encoder.inputs / INPUT_LOSS), size=(n, 1))
            scale *= lost != encoder.input_of_column
        features *= np.repeat(scale, lengths, axis=0)
        features += np.repeat(offset, lengths, axis=0) * (features != 0)
        return features
