"""The loops over frames that Python calls, through `jit.compiled`.

Sequences lie end to end: n frames in all, of which sequence s is bounds[s] to bounds[s + 1].
"""

import math

import numpy as np

from qmind_ros.belief.kernels.adjoint import reverse_probability, reverse_update
from qmind_ros.belief.kernels.jit import kernel
from qmind_ros.belief.kernels.matrices import assign
from qmind_ros.belief.kernels.update import l1_coherence, probability, restart, restrict, update
from qmind_ros.belief.kernels.weighing import find_context, find_logits

LEAST_PROBABILITY = 1e-150  # in the loss alone, which keeps its gradient finite


def filter_frames(
    filters: np.ndarray,  # (members,), which carry on from where they stand
    contexts: np.ndarray,  # (members, c), likewise: a one for H_0, then the last frame's signals
    exponents: np.ndarray,  # (members, c, d, d)
    readouts: np.ndarray,  # (members, K or 0, d, d)
    logits: np.ndarray,  # (members, n, d)
    signals: np.ndarray,  # (members, n, c − 1)
    fresh: np.ndarray,  # (n,): whether the frame is a sequence's first
    present: np.ndarray,  # (n or 0, d)
    probs: np.ndarray,  # (n, K), written: the members' mean
    coherence: np.ndarray,  # (n,), likewise
    rhos: np.ndarray,  # (n or 0, d, d), written
) -> bool:
    """Stops, before the belief is touched, at a frame whose evidence is not finite."""
    share = 1.0 / len(filters)
    for member in range(len(filters)):
        f, context = filters[member], contexts[member]
        rho = f.frame.rho
        for t in range(len(fresh)):
            total = 0.0
            for z in range(len(rho)):
                is_present = not len(present) or present[t, z]
                f.logits[z] = logits[member, t, z] if is_present else -math.inf
                total += f.logits[z] if is_present else 0.0
            if not math.isfinite(total):
                return False
            if fresh[t]:
                restart(f, rho)
                for k in range(1, len(context)):
                    context[k] = 0.0
            if len(present):
                restrict(f, present[t], rho)
            update(f, exponents[member], f.logits, context, rho, f.frame)
            for k in range(1, len(context)):
                context[k] = signals[member, t, k - 1]
            for z in range(probs.shape[1]):
                before = probs[t, z] if member else 0.0
                probs[t, z] = before + share * probability(rho, readouts[member], z)
            coherence[t] = (coherence[t] if member else 0.0) + share * l1_coherence(f, rho)
            if len(rhos):
                assign(rhos[t], (1.0, rho))
    return True


def filter_linear_frame(
    filters: np.ndarray,  # (1,), which carries on
    contexts: np.ndarray,  # (1, c), likewise
    exponents: np.ndarray,  # (1, c, d, d)
    weights: np.ndarray,  # (d, m + 1)
    beta: float,
    frame: np.ndarray,  # (m,)
    probs: np.ndarray,  # (d,), written
) -> float:
    """Evidence and update in one call, as a call costs as much as they do. Gives the coherence.

    That is negative, and the belief is untouched, if the evidence is not finite.
    """
    f, context, total = filters[0], contexts[0], 0.0
    find_logits(weights, frame, f.logits)
    for z in range(len(probs)):
        total += f.logits[z]
    if not math.isfinite(total):
        return -1.0
    update(f, exponents[0], f.logits, context, f.frame.rho, f.frame)
    find_context(beta, frame, context[1:])
    for z in range(len(probs)):
        probs[z] = f.frame.rho[z, z].real
    return l1_coherence(f, f.frame.rho)


def differentiate_loss(
    filters: np.ndarray,  # (1,)
    exponents: np.ndarray,  # (c, d, d)
    readout: np.ndarray,  # (K or 0, d, d)
    logits: np.ndarray,  # (n, d)
    signals: np.ndarray,  # (n, c − 1)
    labels: np.ndarray,  # (n,)
    weights: np.ndarray,  # (n,): zero where a frame adds no loss
    bounds: np.ndarray,
    tape: np.ndarray,  # (block + 1,) frame records
    checkpoints: np.ndarray,  # (blocks, d, d): ρ at the start of each block of a sequence
    adjoints: np.ndarray,  # (1,), added to
    contexts: np.ndarray,  # (n, c), written
    logits_bar: np.ndarray,  # (n, d), written
    generators_bar: np.ndarray,  # (n, d, d), written; empty unless the filter rotates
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
                _gather_context(signals, t, t == bounds[s], contexts[t])
                update(f, exponents, logits[t], contexts[t], tape[k].rho, tape[k + 1])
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
                    logits_bar[t, z] = bar.logits[z]
        for i in range(len(bar.prior)):
            bar.prior[i] += bar.rho[i, i].real
    return loss


@kernel
def _gather_context(signals: np.ndarray, t: int, fresh: bool, context: np.ndarray) -> None:
    """A one for H_0, then the last frame's signals."""
    context[0] = 1.0
    for k in range(1, len(context)):
        context[k] = 0.0 if fresh else signals[t - 1, k - 1]
