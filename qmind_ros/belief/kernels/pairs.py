"""The COBRA filter over the targets that are present, and `none`, which comes last.

H = C K Cᵀ / n couples pairs of targets by their context C, so reordering them only reorders ρ.
Its rank is that of the small matrix K. Only that size is compiled in, so n may change freely.
"""

import math
from typing import NamedTuple

import numpy as np

from qmind_ros.belief.kernels.exponential import differentiate_exponential, exponentiate
from qmind_ros.belief.kernels.jit import Record, allocating, kernel

LEAST_LOGIT = -100.0
LEAST_POPULATION = 1e-60


class Weighed(NamedTuple):
    """What the filter is given. Frame t has the rows from bounds[t] to bounds[t + 1]."""

    logits: np.ndarray  # (rows,): that of `none` is 0
    context: np.ndarray  # (rows, signals), which turns the basis of the next frame
    tempering: np.ndarray  # (T,)
    dephasing: np.ndarray  # (T,)
    exponent: np.ndarray  # (signals, signals): −i K


class _Step(NamedTuple):
    before: np.ndarray  # ρ, carried over to this frame's targets
    context: np.ndarray  # C
    core: np.ndarray  # F, in U = exp(−iH) = 1 + C F Cᵀ
    rotation: np.ndarray  # U
    weights: np.ndarray  # w
    measurement: np.ndarray  # M = U diag(w) U†
    measured: np.ndarray  # S = M ρ M
    amplitude: np.ndarray  # the root of s^(−λ) / Σ s^(1−λ), where s = diag(S)
    rho: np.ndarray


def filter_targets(
    given: Weighed,
    bounds: np.ndarray,
    previous: np.ndarray,  # (rows,): the target's place in the frame before, or −1
    fresh: np.ndarray,  # (T,)
    rho: np.ndarray,  # as the last call left it, like the next
    context: np.ndarray,
    work: np.ndarray,  # (1,) of `records.pairs_type`
    probs: np.ndarray,  # (rows + T,), written: each frame's targets, and then its `none`
    coherence: np.ndarray,  # (T,), written
) -> tuple[np.ndarray, np.ndarray]:
    for t in range(len(fresh)):
        rho = _update(given, bounds, previous, fresh, t, rho, context, work[0]).rho
        context, total = given.context[bounds[t] : bounds[t + 1]], 0.0
        for i in range(len(rho)):
            probs[bounds[t] + t + i] = rho[i, i].real
            for j in range(i):
                total += math.sqrt(rho[i, j].real ** 2 + rho[i, j].imag ** 2)
        coherence[t] = 2.0 * total
    return rho, context


def differentiate_targets(
    given: Weighed,
    bounds: np.ndarray,
    previous: np.ndarray,
    fresh: np.ndarray,
    labels: np.ndarray,  # (T,): a place among the frame's targets and `none`
    weights: np.ndarray,  # (T,): zero where a frame adds no loss
    work: np.ndarray,
    bar: Weighed,  # zero on entry; the derivatives, such that dL = Re tr(X̄† dX)
) -> float:
    """−Σ weight · log P(label). The tape holds one sequence, so those must be short."""
    loss, first = 0.0, 0
    while first < len(fresh):
        tape = [
            _update(given, bounds, previous, fresh, first, _zeros(1, 1), given.context, work[0])
        ]
        t = first + 1
        while t < len(fresh) and not fresh[t]:
            context = given.context[bounds[t - 1] : bounds[t]]
            tape.append(_update(given, bounds, previous, fresh, t, tape[-1].rho, context, work[0]))
            t += 1
        rho_bar = _zeros(len(tape[-1].rho), len(tape[-1].rho))
        for t in range(first + len(tape) - 1, first - 1, -1):
            step, own = tape[t - first], previous[bounds[t] : bounds[t + 1]]
            if weights[t] > 0.0:
                p = step.rho[labels[t], labels[t]].real + 1e-12
                loss -= weights[t] * math.log(p)
                rho_bar[labels[t], labels[t]] -= weights[t] / p
            measured_bar = _reverse_relax(step, rho_bar, given, t, bar)
            before_bar, rotation_bar = _reverse_measure(step, measured_bar, bar.logits[bounds[t] :])
            if t > first:
                context_bar = _reverse_rotate(step, rotation_bar, given.exponent, work[0], bar)
                for i in range(len(own)):
                    for k in range(context_bar.shape[1] if own[i] >= 0 else 0):
                        bar.context[bounds[t - 1] + own[i], k] = context_bar[i, k].real
                rho_bar = _reverse_carry(before_bar, own, len(tape[t - first - 1].rho))
        first += len(tape)
    return loss


@allocating
def _update(
    given: Weighed,
    bounds: np.ndarray,
    previous: np.ndarray,
    fresh: np.ndarray,
    t: int,
    rho: np.ndarray,
    last_context: np.ndarray,
    work: Record,
) -> _Step:
    own, logits = previous[bounds[t] : bounds[t + 1]], given.logits[bounds[t] : bounds[t + 1]]
    d = len(own) + 1
    before, context = _carry(rho, own, fresh[t]), _zeros(d, len(given.exponent))
    for i in range(0 if fresh[t] else d - 1):
        for k in range(context.shape[1] if own[i] >= 0 else 0):
            context[i, k] = last_context[own[i], k]
    core = _exponentiate_core(context, given.exponent, work)
    rotation = _times(_times(context, core), _dagger(context))
    for i in range(d):
        rotation[i, i] += 1.0

    largest, weights = 0.0, np.empty(d)
    for logit in logits:
        largest = max(largest, logit)
    weighted = _dagger(rotation)
    for i in range(d):
        weights[i] = math.exp(0.5 * max((logits[i] if i < d - 1 else 0.0) - largest, LEAST_LOGIT))
        for j in range(d):
            weighted[i, j] *= weights[i]
    measurement = _times(rotation, weighted)
    measured = _times(measurement, _times(before, measurement))
    amplitude, after = _relax(measured, given.tempering[t], given.dephasing[t])
    return _Step(before, context, core, rotation, weights, measurement, measured, amplitude, after)


@allocating
def _carry(rho: np.ndarray, previous: np.ndarray, fresh: bool) -> np.ndarray:
    """A newcomer gets an even share. What a target held when it vanished goes to `none`.

    Shared among the others, it would make the robot sure of the runner-up.
    """
    none, out = len(previous), _zeros(len(previous) + 1, len(previous) + 1)
    kept = _kept_share(previous)
    for i in range(none):
        if fresh or previous[i] < 0:
            out[i, i] = 1.0 / (none + 1)
            continue
        for j in range(none):
            if previous[j] >= 0:
                out[i, j] = kept * rho[previous[i], previous[j]]
    # Summed, not subtracted from one, which would round a small probability away.
    rest = 0.0
    for k in range(len(rho)):
        rest += rho[k, k].real * _has_gone(k, previous)
    out[none, none] = 1.0 / (none + 1) if fresh else kept * rest
    return out


@allocating
def _reverse_carry(before_bar: np.ndarray, previous: np.ndarray, size: int) -> np.ndarray:
    none, kept, rho_bar = len(previous), _kept_share(previous), _zeros(size, size)
    for k in range(size):
        rho_bar[k, k] = kept * before_bar[none, none]
    for i in range(none):
        for j in range(none if previous[i] >= 0 else 0):
            if previous[j] >= 0:
                rho_bar[previous[i], previous[j]] = kept * before_bar[i, j]
    return rho_bar


@kernel
def _kept_share(previous: np.ndarray) -> float:
    newcomers = 0
    for place in previous:
        newcomers += place < 0
    return 1.0 - newcomers / (len(previous) + 1)


@kernel
def _has_gone(place: int, previous: np.ndarray) -> bool:
    found = False
    for other in previous:
        found |= other == place
    return not found


@allocating
def _exponentiate_core(context: np.ndarray, exponent: np.ndarray, work: Record) -> np.ndarray:
    """F is the upper right block of exp([[E CᵀC, E], [0, 0]] / n), where E = −iK."""
    r, share = len(exponent), 1.0 / max(len(context) - 1, 1)
    turn, core = _times(exponent, _times(_dagger(context), context)), _zeros(r, r)
    for i in range(r):
        for j in range(r):
            work.series.a[i, j], work.series.a[i, r + j] = (
                share * turn[i, j],
                share * exponent[i, j],
            )
    exponentiate(work.series, work.one, work.scratch)
    for i in range(r):
        for j in range(r):
            core[i, j] = work.series.result[i, r + j]
    return core


@allocating
def _reverse_rotate(
    step: _Step, rotation_bar: np.ndarray, exponent: np.ndarray, work: Record, bar: Weighed
) -> np.ndarray:
    """Adds to the exponent's derivative, and gives the context's as its real part."""
    context, r, share = step.context, len(exponent), 1.0 / max(len(step.context) - 1, 1)
    right, left = _times(rotation_bar, context), _times(_dagger(rotation_bar), context)
    core_bar, turn_bar = _times(_dagger(context), right), _zeros(r, r)
    _exponentiate_core(context, exponent, work)
    # The adjoint of exp's derivative L maps V̄ to L(V̄†)†.
    for i in range(r):
        for j in range(r):
            work.direction.a[r + j, i] = core_bar[i, j].conjugate()
    differentiate_exponential(work.series, work.direction, work.scratch)
    for i in range(r):
        for j in range(r):
            turn_bar[i, j] = share * work.direction.result[j, i].conjugate()
            bar.exponent[i, j] += share * work.direction.result[r + j, i].conjugate()
    _add(bar.exponent, _times(turn_bar, _times(_dagger(context), context)))
    gram_bar = _times(_dagger(exponent), turn_bar)
    _add(gram_bar, _dagger(gram_bar))
    context_bar = _times(context, gram_bar)
    _add(context_bar, _times(right, _dagger(step.core)))
    _add(context_bar, _times(left, step.core))
    return context_bar


@allocating
def _reverse_measure(
    step: _Step, measured_bar: np.ndarray, logits_bar: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Writes the logits' derivative, and gives ρ̄ = M S̄ M and Ū = 2 M̄ U diag(w)."""
    half = _times(measured_bar, step.measurement)
    measurement_bar = _times(half, step.before)
    _add(measurement_bar, _dagger(measurement_bar))
    rotation_bar = _times(measurement_bar, step.rotation)
    for i in range(len(half)):
        weight_bar = 0.0
        for j in range(len(half)):
            weight_bar += (step.rotation[j, i].conjugate() * rotation_bar[j, i]).real
            rotation_bar[j, i] *= 2.0 * step.weights[i]
        if i < len(half) - 1:
            logits_bar[i] = 0.5 * step.weights[i] * weight_bar
    return _times(step.measurement, half), rotation_bar


@allocating
def _relax(
    measured: np.ndarray, tempering: float, dephasing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Temper, normalise and dephase. ρ is mirrored, so that it is exactly Hermitian."""
    d, total = len(measured), 0.0
    amplitude, rho = np.empty(d), _zeros(d, d)
    for i in range(d):
        measured[i, i] = abs(measured[i, i].real) + LEAST_POPULATION
        amplitude[i] = measured[i, i].real ** -tempering
        total += amplitude[i] * measured[i, i].real
    for i in range(d):
        amplitude[i] = math.sqrt(amplitude[i] / total)
        rho[i, i] = amplitude[i] * amplitude[i] * measured[i, i].real
        for j in range(i):
            rho[i, j] = (1.0 - dephasing) * amplitude[i] * amplitude[j] * measured[i, j]
            rho[j, i] = rho[i, j].conjugate()
    return amplitude, rho


@allocating
def _reverse_relax(
    step: _Step, rho_bar: np.ndarray, given: Weighed, t: int, bar: Weighed
) -> np.ndarray:
    d, tempering, total = len(rho_bar), given.tempering[t], 0.0
    measured_bar, log_gain_bar = _zeros(d, d), np.empty(d)
    for i in range(d):
        log_gain_bar[i] = 0.0
        for j in range(d):
            entry = 0.5 * (rho_bar[i, j] + rho_bar[j, i].conjugate())
            entry *= step.amplitude[i] * step.amplitude[j]
            overlap = (entry.conjugate() * step.measured[i, j]).real
            kept = 1.0 if i == j else 1.0 - given.dephasing[t]
            measured_bar[i, j] = kept * entry
            log_gain_bar[i] += kept * overlap
            bar.dephasing[t] -= 0.0 if i == j else overlap
        total += log_gain_bar[i]
    for i in range(d):
        population, share = step.measured[i, i].real, total * step.rho[i, i].real
        measured_bar[i, i] -= (tempering * log_gain_bar[i] + (1.0 - tempering) * share) / population
        bar.tempering[t] += (share - log_gain_bar[i]) * math.log(population)
    return measured_bar


@allocating
def _zeros(rows: int, columns: int) -> np.ndarray:
    return np.zeros((rows, columns), np.complex128)


@allocating
def _times(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b


@allocating
def _dagger(a: np.ndarray) -> np.ndarray:
    out = _zeros(a.shape[1], a.shape[0])
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j].conjugate()
    return out


@kernel
def _add(total: np.ndarray, term: np.ndarray) -> None:
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[i, j] += term[i, j]
