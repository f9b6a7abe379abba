"""All that fitting needs of a dataset."""

from dataclasses import dataclass

import numpy as np

from qmind_ros.belief.encoder import RunningEncoder
from qmind_ros.belief.fit.standardising import fit_encoder
from qmind_ros.belief.parameters import Encoder
from qmind_ros.belief.sequences import chunks, first_frames
from qmind_ros.training.dataset import Dataset


@dataclass(frozen=True)
class FeatureSet:
    encoder: Encoder
    features: np.ndarray  # (n, width), in single precision to halve their size
    labels: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray
    intents: int


def encode_dataset(data: Dataset, bounds: np.ndarray, memory: bool) -> FeatureSet:
    """`bounds` may cut episodes finer. The encoder runs on across those cuts, as it will live."""
    fresh = first_frames(data.bounds)
    encoder = fit_encoder(data.values, fresh, data.input_of_value, data.rate, memory)
    return encode_with(encoder, data, bounds)


def encode_with(encoder: Encoder, data: Dataset, bounds: np.ndarray) -> FeatureSet:
    fresh = first_frames(data.bounds)
    running = RunningEncoder(encoder)
    features = np.empty((len(fresh), encoder.width), np.float32)
    for rows in chunks(len(fresh), encoder.width):
        features[rows] = running.advance(data.values[rows], fresh[rows])
    return FeatureSet(encoder, features, data.labels, data.weights, bounds, len(data.intents))
