"""One member's loss on a batch, and its exact gradient through the filter and the evidence."""

from dataclasses import replace

import numpy as np

from qmind_ros.belief.evidence import ALL_KEPT, Weighed, weigh
from qmind_ros.belief.filter import new_filters
from qmind_ros.belief.kernels import passes, records
from qmind_ros.belief.kernels.jit import compiled
from qmind_ros.belief.kernels.weighing import reverse_network
from qmind_ros.belief.parameters import Dynamics, Evidence, LinearEvidence, NetworkEvidence
from qmind_ros.belief.sequences import Batch, lengths_of

TAPE_FRAMES = 256


def differentiate(
    evidence: Evidence, dynamics: Dynamics, batch: Batch, kept: np.ndarray | None = None
) -> tuple[float, Evidence, Dynamics]:
    """The weighted cross-entropy of the labels, and its derivatives in the shape of the parameters.

    Those by the generators are by the real matrices that `hermitian` takes.
    """
    weighed = weigh(evidence, batch.frames, kept)
    loss, logits_bar, turns_bar, dynamics_bar = _through_filter(dynamics, weighed, batch)
    if isinstance(evidence, LinearEvidence):
        weights_bar = logits_bar.T.astype(batch.frames.dtype, copy=False) @ batch.frames
        return loss, replace(evidence, weights=weights_bar[None]), dynamics_bar
    context_bar = np.zeros_like(weighed.context[0])
    if dynamics.rotates:
        generators = unpack_hermitian(dynamics.generators[0, 1:])
        # A frame's context weighs the generators of the next frame in its sequence.
        context_bar[:-1] = turns_bar[1:] @ generators.reshape(-1, turns_bar.shape[1]).T
        context_bar[batch.bounds[1:] - 1] = 0.0
    network_bar = _through_network(evidence, batch.frames, weighed, kept, logits_bar, context_bar)
    return loss, network_bar, dynamics_bar


def hermitian(real: np.ndarray) -> np.ndarray:
    """Real square matrices as Hermitian ones of the same norm: d² free numbers for each."""
    return (0.5 + 0.5j) * real + (0.5 - 0.5j) * real.swapaxes(-1, -2)


def unpack_hermitian(matrices: np.ndarray) -> np.ndarray:
    """The inverse of `hermitian`."""
    return matrices.real + matrices.imag


def _through_filter(
    dynamics: Dynamics, weighed: Weighed, batch: Batch
) -> tuple[float, np.ndarray, np.ndarray, Dynamics]:
    """The loss, and its derivatives by each frame's logits and generator, and by the dynamics."""
    n, (_, terms, d, _) = len(batch.frames), dynamics.generators.shape
    longest = int(lengths_of(batch.bounds).max())
    adjoint = records.allocate(1, records.adjoint_type(d))
    contexts, logits_bar = np.empty((n, terms)), np.empty((n, d))
    turns_bar = np.empty((n * dynamics.rotates, d * d))
    readout_bar = np.zeros(dynamics.readout.shape, complex)
    loss = compiled(passes.differentiate_loss, d)(
        new_filters(dynamics),
        dynamics.exponents[0],
        dynamics.readout[0],
        weighed.logits[0],
        weighed.context[0],
        batch.labels,
        batch.weights,
        batch.bounds,
        records.allocate(min(longest, TAPE_FRAMES) + 1, records.frame_type(d)),
        np.empty((longest // TAPE_FRAMES + 1, d, d), complex),
        adjoint,
        contexts,
        logits_bar,
        turns_bar.reshape(-1, d, d),
        readout_bar[0],
    )
    generators_bar = (contexts[: len(turns_bar)].T @ turns_bar).reshape(dynamics.generators.shape)
    prior, g, leak, tempering = (adjoint[k] for k in ("prior", "dephasing", "leak", "tempering"))
    dynamics_bar = Dynamics(generators_bar, prior, g, leak, tempering, readout_bar)
    return loss, logits_bar, turns_bar, dynamics_bar


def _through_network(
    network: NetworkEvidence,
    features: np.ndarray,
    weighed: Weighed,
    kept: np.ndarray | None,
    logits_bar: np.ndarray,
    context_bar: np.ndarray,
) -> NetworkEvidence:
    assert weighed.units is not None
    units, second_layer = weighed.units[:, 0], network.second_layer[0].astype(features.dtype)
    units_bar, (d, hidden) = np.empty_like(units), second_layer.shape
    kept = ALL_KEPT if kept is None else kept
    compiled(reverse_network)(
        units, second_layer, kept, weighed.context[0], logits_bar, context_bar, units_bar
    )
    second_layer_bar = units_bar[:, :d].T @ units[:, units.shape[1] - hidden :]
    return NetworkEvidence((units_bar.T @ features)[None], second_layer_bar[None])
