"""All that fitting needs: the features of a dataset, and of imitations of it."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.encoder import Encoder
from qmind_ros.belief.encoding import Encoding, chunks, fit_encoder
from qmind_ros.belief.sequences import bounds_of, first_frames
from qmind_ros.training.dataset import Dataset
from qmind_ros.training.imitation import imitate

MOST_IMITATIONS = 8
MOST_IMITATED_FEATURES = 25_000_000  # 100 MB. Large datasets need no imitations, and get none.


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    features: np.ndarray  # (n, width), in single precision to halve their size
    labels: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray  # the real episodes, and then each round of imitations in the same order
    real_episodes: int
    outcomes: int

    def with_imitations(self, episodes: np.ndarray) -> np.ndarray:
        return (np.arange(0, len(self.bounds) - 1, self.real_episodes)[:, None] + episodes).ravel()


def encode(data: Dataset, cut: Dataset, memory: bool, random: np.random.Generator) -> Encoded:
    """`cut` is `data` in the episodes that folds hold out. The encoder runs on across its cuts."""
    fresh = first_frames(data.bounds)
    encoder = fit_encoder(data.values, fresh, data.input_of_value, data.rate, memory)
    rounds = min(MOST_IMITATIONS, MOST_IMITATED_FEATURES // (len(fresh) * encoder.width))
    imitations = [imitate(cut, encoder, random) for _ in range(rounds if memory else 0)]
    parts = [cut, *imitations]
    bounds = bounds_of(np.concatenate([np.diff(part.bounds) for part in parts]))

    features, encoding, row = (
        np.empty((bounds[-1], encoder.width), np.float32),
        Encoding(encoder),
        0,
    )
    for part in (data, *imitations):
        fresh = first_frames(part.bounds)
        for rows in chunks(len(fresh)):
            block = encoding.advance(part.values[rows], fresh[rows])
            features[row : row + len(block)] = block
            row += len(block)
    labels = np.concatenate([part.labels for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    return Encoded(encoder, features, labels, weights, bounds, len(cut.bags), len(data.intents))
