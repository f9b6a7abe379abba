"""A member's loss on a batch, and its exact gradient. The network's share is plain BLAS."""

from typing import NamedTuple

import numpy as np

from qmind_ros.belief.dynamics import Dynamics, unpack_hermitian
from qmind_ros.belief.kernels import passes, records
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.learning import squash
from qmind_ros.belief.member import Member
from qmind_ros.belief.sequences import Batch, lengths_of
from qmind_ros.belief.turns import out_of_turn

TAPE_FRAMES = 256


class Gradient(NamedTuple):
    """The loss's derivative by each of a member's parameters."""

    first_layer: np.ndarray
    second_layer: np.ndarray
    generators: np.ndarray  # by the real matrices that `hermitian` takes
    readout: np.ndarray
    prior: np.ndarray
    dephasing: float
    leak: float
    tempering: float


def differentiate(
    member: Member, batch: Batch, beta: float | None = None, kept: np.ndarray | None = None
) -> tuple[float, Gradient]:
    """The weighted cross-entropy of the batch's labels, and its gradient.

    The network is computed in the precision of the batch, and the filter always in float64.
    With `beta` the context is tanh(β x), and the member's first layer has no rows for it.
    `kept` scales each frame's hidden units, for dropout.
    """
    dynamics, features, d = member.dynamics, batch.frames, member.dynamics.dimension
    first_hidden = len(member.first_layer) - member.second_layer.shape[1]
    first_layer = member.first_layer.astype(features.dtype, copy=False)
    second_layer = member.second_layer.astype(features.dtype, copy=False)
    units = out_of_turn(np.matmul, first_layer, features.T)  # a row for each unit
    logits, signals, hidden = units[:d], units[d:first_hidden], units[first_hidden:]
    if beta is not None:
        signals = np.multiply(features.T[: len(dynamics.generators) - 1], beta, order="C")
    _tanh_in_place(signals)
    if len(hidden):
        gate = (hidden > 0) * (features.dtype.type(1) if kept is None else kept)
        hidden *= gate
        logits += second_layer @ hidden

    # From here on each row of `units` is overwritten by its derivative.
    loss, contexts, generators_bar, others = _through_filter(dynamics, logits, signals, batch)
    second_layer_bar = logits @ hidden.T
    if len(hidden):
        np.multiply(second_layer.T @ logits, gate, out=hidden)
    if beta is None and len(signals):
        real_generators = unpack_hermitian(dynamics.generators[1:]).reshape(-1, d * d)
        signals[:, :-1] = (1 - signals[:, :-1] ** 2) * (real_generators @ generators_bar[1:].T)
        signals[:, batch.bounds[1:] - 1] = 0.0
    stack_bar = np.zeros(dynamics.generators.shape)
    if dynamics.rotates:
        np.matmul(contexts.T, generators_bar, out=stack_bar.reshape(-1, d * d))
    first_layer_bar = out_of_turn(np.matmul, units, features)
    return loss, Gradient(first_layer_bar, second_layer_bar, stack_bar, *others)


def _tanh_in_place(x: np.ndarray) -> None:
    if x.dtype == np.float32:
        np.tanh(x, out=x)
    else:  # in float64, numpy's takes twice as long
        compiled(squash)(x)


def _through_filter(
    dynamics: Dynamics, logits: np.ndarray, signals: np.ndarray, batch: Batch
) -> tuple[float, np.ndarray, np.ndarray, tuple]:
    """The loss, each frame's context, and the derivatives by its generator and the constants.

    The logits are replaced by their derivatives.
    """
    d, n, readout = dynamics.dimension, len(batch.frames), dynamics.operators
    longest = int(lengths_of(batch.bounds).max())
    adjoint = records.allocate(1, records.adjoint_type(d))
    readout_bar = np.zeros(readout.shape, complex)
    contexts = np.empty((n, len(dynamics.generators)))
    generators_bar = np.empty((n, d, d)) if dynamics.rotates else np.zeros((n, d, d))
    loss = out_of_turn(
        compiled(passes.differentiate_loss, d),
        records.new_filters([dynamics]),
        records.exponents(dynamics.generators),
        readout,
        logits,
        signals,
        batch.labels,
        batch.weights,
        batch.bounds,
        records.allocate(min(longest, TAPE_FRAMES) + 1, records.frame_type(d)),
        np.empty((longest // TAPE_FRAMES + 1, d, d), complex),
        adjoint,
        contexts,
        generators_bar,
        readout_bar,
    )
    constants = (adjoint[name][0] for name in ("prior", "dephasing", "leak", "tempering"))
    return loss, contexts, generators_bar.reshape(n, d * d), (readout_bar, *constants)
