"""The loops over frames that Python calls, through `jit.compiled`.

Sequences lie end to end: n frames in all, of which sequence s is bounds[s] to bounds[s + 1].
"""

import math

import numpy as np

from qmind_ros.belief.kernels.adjoint import reverse_probability, reverse_update
from qmind_ros.belief.kernels.evidence import tanh, weigh_evidence
from qmind_ros.belief.kernels.jit import kernel
from qmind_ros.belief.kernels.matrices import assign
from qmind_ros.belief.kernels.update import l1_coherence, probability, restart, update

LEAST_PROBABILITY = 1e-150  # in the loss alone, which keeps its gradient finite


def filter_frames(
    filters: np.ndarray,  # (members,), which carry on from where they stand
    contexts: np.ndarray,  # (members, c), likewise: a one for H_0, then the last frame's signals
    exponents: np.ndarray,  # (members, c, d, d)
    readouts: np.ndarray,  # (members, K or 0, d, d)
    first_layers: np.ndarray,  # (members, units, F)
    lone_features: np.ndarray,  # (members, units): the only feature that a unit reads, or −1
    second_layers: np.ndarray,  # (members, d, hidden)
    units: np.ndarray,  # (units,): scratch space
    features: np.ndarray,  # (n, F)
    fresh: np.ndarray,  # (n,): whether the frame is a sequence's first
    probs: np.ndarray,  # (n, K), written: the members' mean
    coherence: np.ndarray,  # (n,), likewise
    rhos: np.ndarray,  # (n or 0, d, d), written
) -> bool:
    """Stops, before the belief is touched, at a frame whose evidence is not finite."""
    share = 1.0 / len(filters)
    for member in range(len(filters)):
        f, context = filters[member], contexts[member]
        rho, d = f.frame.rho, len(f.prior)
        network = first_layers[member], lone_features[member], second_layers[member]
        for t in range(len(features)):
            if not weigh_evidence(network, features[t], units):
                return False
            if fresh[t]:
                restart(f, rho)
                for k in range(1, len(context)):
                    context[k] = 0.0
            update(f, exponents[member], units, context, rho, f.frame)
            for k in range(1, len(context)):
                context[k] = tanh(units[d + k - 1])
            for z in range(probs.shape[1]):
                before = probs[t, z] if member else 0.0
                probs[t, z] = before + share * probability(rho, readouts[member], z)
            coherence[t] = (coherence[t] if member else 0.0) + share * l1_coherence(f, rho)
            if len(rhos):
                assign(rhos[t], (1.0, rho))
    return True


def differentiate_loss(
    filters: np.ndarray,  # (1,)
    exponents: np.ndarray,  # (c, d, d)
    readout: np.ndarray,  # (K or 0, d, d)
    logits: np.ndarray,  # (d, n), replaced by their derivatives
    signals: np.ndarray,  # (c − 1, n)
    labels: np.ndarray,  # (n,)
    weights: np.ndarray,  # (n,): zero where a frame adds no loss
    bounds: np.ndarray,
    tape: np.ndarray,  # (block + 1,) frame records
    checkpoints: np.ndarray,  # (blocks, d, d): ρ at the start of each block of a sequence
    adjoints: np.ndarray,  # (1,), added to
    contexts: np.ndarray,  # (n, c), written
    generators_bar: np.ndarray,  # (n, d, d), written if the filter rotates
    readout_bar: np.ndarray,  # like readout, added to
) -> float:
    """−Σ weight · log P(label), and its derivatives.

    The tape holds one block of frames, so that its size does not grow with a sequence's length.
    Blocks are run first to last to find their checkpoints, and then again from last to first.
    """
    f, bar, block, loss = filters[0], adjoints[0], len(tape) - 1, 0.0
    for s in range(len(bounds) - 1):
        last_block = (bounds[s + 1] - bounds[s] - 1) // block
        restart(f, checkpoints[0])
        assign(bar.rho, (0.0, f.one))
        for visit in range(2 * last_block + 1):
            index = last_block - abs(last_block - visit)
            first = bounds[s] + index * block
            count = min(block, bounds[s + 1] - first)
            assign(tape[0].rho, (1.0, checkpoints[index]))
            for k in range(count):
                t = first + k
                _gather(logits, signals, t, t == bounds[s], f.logits, contexts[t])
                update(f, exponents, f.logits, contexts[t], tape[k].rho, tape[k + 1])
            if visit < last_block:
                assign(checkpoints[index + 1], (1.0, tape[count].rho))
                continue
            for k in range(count - 1, -1, -1):
                t, frame = first + k, tape[k + 1]
                if weights[t] > 0.0:
                    p = probability(frame.rho, readout, labels[t]) + LEAST_PROBABILITY
                    loss -= weights[t] * math.log(p)
                    reverse_probability(
                        frame.rho, readout, labels[t], -weights[t] / p, bar, readout_bar
                    )
                reverse_update(f, tape[k].rho, frame, bar, generators_bar[t])
                for z in range(len(bar.logits)):
                    logits[z, t] = bar.logits[z]
        for i in range(len(bar.prior)):
            bar.prior[i] += bar.rho[i, i].real
    return loss


@kernel
def _gather(
    logits: np.ndarray,
    signals: np.ndarray,
    t: int,
    fresh: bool,
    own: np.ndarray,
    context: np.ndarray,
) -> None:
    """Frame t's logits, and its context: a one for H_0, then the last frame's signals."""
    for z in range(len(own)):
        own[z] = logits[z, t]
    context[0] = 1.0
    for k in range(1, len(context)):
        context[k] = 0.0 if fresh else signals[k - 1, t - 1]
