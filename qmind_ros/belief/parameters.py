"""What training settles about each part. Nothing here needs numba, so any node can load a model.

Evidence and dynamics have a first axis for the members of an ensemble, whose beliefs are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from qmind_ros.belief.kernels.records import allocate

MOST_DIMENSIONS = 64
CLIP = 6.0  # standard deviations
ENERGY_BANDS = 2  # the fastest bands, whose energy is a feature
ENERGY_SECONDS = (0.1, 0.5)
ENERGY_ROWS = ENERGY_BANDS * len(ENERGY_SECONDS)
ENERGY_FLOOR = 1e-4  # in standardised units, so that stillness has a finite logarithm
RANGE_MARGIN = 1.0  # a value may leave its range in training by this many times that range's width
POWERS = (0.01, 4.0)
KEY_WIDTH = 64
NO_LIMIT = 1e3  # on a log distance

Limit = Literal["full", "incoherent", "bayes"]  # the filter itself, g = 1, and H = 0
LIMITS: tuple[Limit, ...] = ("full", "incoherent", "bayes")


@dataclass(frozen=True)
class Guard:
    """What working sensors look like. An infinite bound is no check."""

    value_bounds: np.ndarray  # (2, m): the least and the greatest that is believed
    value_step: np.ndarray  # (m,): the greatest change in a frame that is believed
    value_hold: np.ndarray  # (m,): the most frames for which training saw the value repeat
    input_hold: np.ndarray  # (inputs,): likewise, for all of an input's values at once
    input_zeros: np.ndarray  # (inputs,) bool: whether a sample of all zeros is a measurement


@dataclass(frozen=True)
class Encoder:
    """Causal features, in rows of m, followed by the time and each input's presence.

    The first row is the standardised frame. With time scales there follow: the displacement since
    the episode began; the band between each exponential average and the next; and the log energies
    of the fastest bands. A missing value gives zeros, and an input's presence takes the place
    of a bias, so that what is missing is no evidence.
    """

    rate: float
    time_scales: np.ndarray  # in seconds; with none, it only standardises
    input_of_value: np.ndarray  # (m,)
    value_mean: np.ndarray  # (m,)
    value_scale: np.ndarray  # (m,): 1 / standard deviation, or 0 for a constant
    feature_mean: np.ndarray  # (rows, m)
    feature_scale: np.ndarray  # (rows, m)

    @property
    def remembers(self) -> bool:
        return len(self.time_scales) > 0

    @property
    def kind(self) -> str:
        return "time scales" if self.remembers else "standardised"

    @cached_property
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


def feature_rows(time_scales: int) -> int:
    return 2 + time_scales + ENERGY_ROWS if time_scales else 1


@dataclass(frozen=True)
class LinearEvidence:
    """logits = W f, and the context is tanh(β f) for the first `signals` of the features f."""

    weights: np.ndarray  # (members, d, F)
    beta: float
    signals: int
    kind = "linear"


@dataclass(frozen=True)
class NetworkEvidence:
    """logits = W f + V relu(U f), and the context is tanh(P f). There is no bias."""

    first_layer: np.ndarray  # (members, d + signals + hidden, F): W, P and U
    second_layer: np.ndarray  # (members, d, hidden): V
    kind = "network"


Evidence = LinearEvidence | NetworkEvidence


@dataclass(frozen=True)
class Dynamics:
    """How the filter's belief moves, whatever its evidence is computed from."""

    generators: np.ndarray  # (members, 1 + signals, d, d) Hermitian: H_0, then each H_k
    prior: np.ndarray  # (members, d): π
    dephasing: np.ndarray  # (members,): g
    leak: np.ndarray  # (members,): h, in ρ ← (1 − h) ρ + h diag(π)
    tempering: np.ndarray  # (members,): λ, in ρ ← DρD / tr with D = diag(ρ_zz^(−λ/2))
    readout: np.ndarray  # (members, K, d, d): a POVM in place of the diagonal, unless K is 0

    @property
    def hypotheses(self) -> int:
        return self.readout.shape[1] or self.prior.shape[1]

    @cached_property
    def rotates(self) -> bool:
        return bool(np.count_nonzero(self.generators))

    @property
    def kind(self) -> Limit:
        return "bayes" if not self.rotates else "full" if self.dephasing.min() < 1 else "incoherent"

    @cached_property
    def exponents(self) -> np.ndarray:
        """i H_k, as the kernels take them."""
        memory = allocate(self.generators.size, np.dtype(complex))
        return np.multiply(self.generators, 1j, out=memory.reshape(self.generators.shape))


class Calibration(NamedTuple):
    """Forgetting's two operations, applied to what is published and never fed back.

    `warm_up[k]` scales the power until there have been 2^(k−1) frames with evidence, and
    `warm_up[0]` while there has been none.
    """

    base_rates: np.ndarray  # (K,)
    power: float = 1.0
    floor: float = 0.0
    warm_up: np.ndarray = np.empty(0)


@dataclass(frozen=True)
class Examples:
    """Labelled frames of the training data, as unit vectors. Nearness to them is evidence."""

    projection: np.ndarray  # (D, F) float32, from features to keys
    keys: np.ndarray  # (N, D) float32, intent by intent
    bounds: np.ndarray  # (K + 1,) of each intent's keys
    weight: float  # of a log square distance, against the filter's log probability
    distance_scale: np.ndarray  # (K, 2): the usual log distance, and the limit of the familiar

    @classmethod
    def none(cls, projection: np.ndarray, intents: int) -> Self:
        keys, bounds = np.empty((0, len(projection)), np.float32), np.zeros(intents + 1, np.int64)
        return cls(projection, keys, bounds, 0.0, np.full((intents, 2), NO_LIMIT))


def main_axes(rows: np.ndarray) -> np.ndarray:
    """(D, F) the directions in which the rows (n, F) reach furthest."""
    _, _, axes = np.linalg.svd(rows, full_matrices=False)
    return np.ascontiguousarray(axes[:KEY_WIDTH], np.float32)


@dataclass(frozen=True)
class Ensemble:
    """Its state is the direct sum of the members' density matrices, each with an equal share."""

    guard: Guard
    encoder: Encoder
    evidence: Evidence
    dynamics: Dynamics
    examples: Examples
    calibration: Calibration


def join_members[Stacked](parts: Sequence[Stacked]) -> Stacked:
    """One evidence, or one dynamics, with the members of all of these."""
    first: Any = parts[0]
    arrays = [f.name for f in fields(first) if isinstance(getattr(first, f.name), np.ndarray)]
    return replace(first, **{n: np.concatenate([getattr(p, n) for p in parts]) for n in arrays})


def one_member[Stacked](whole: Stacked, index: int) -> Stacked:
    stacked: Any = whole
    arrays = {f.name: getattr(stacked, f.name) for f in fields(stacked)}
    own = {n: a[index : index + 1] for n, a in arrays.items() if isinstance(a, np.ndarray)}
    return replace(stacked, **own)
