"""One frame of the COBRA filter. `f` is a filter record, and `frame` receives the results."""

import math

import numpy as np

from qmind_ros.belief.kernels.exponential import exponentiate
from qmind_ros.belief.kernels.jit import Record, kernel
from qmind_ros.belief.kernels.matrices import assign, dagger

# No one frame favours a hypothesis by more than e^690, so tr(MρM) cannot underflow to zero.
LEAST_LOGIT = -690.0
SMALLEST = 1e-300


@kernel
def restart(f: Record, rho: np.ndarray) -> None:
    """ρ = diag(π)"""
    for i in range(len(rho)):
        for j in range(len(rho)):
            rho[i, j] = f.prior[i] if i == j else 0.0


@kernel
def restrict(f: Record, present: np.ndarray, rho: np.ndarray) -> None:
    """Project ρ onto the present hypotheses, and give each newcomer its share of the prior."""
    prior_total = kept = newcomers = 0.0
    for i in range(len(rho)):
        if present[i]:
            prior_total += f.whole_prior[i] + SMALLEST
            kept += rho[i, i].real
    for i in range(len(rho)):
        f.prior[i] = present[i] * (f.whole_prior[i] + SMALLEST) / prior_total
        newcomers += f.prior[i] if f.absent[i] else 0.0
    scale = (1.0 - newcomers) / kept if kept > SMALLEST else 0.0
    for i in range(len(rho)):
        for j in range(len(rho)):
            rho[i, j] *= scale if present[i] and present[j] else 0.0
        if f.absent[i] or scale == 0.0:
            rho[i, i] = f.prior[i]
        f.absent[i] = not present[i]
    f.masked = True


@kernel
def update(
    f: Record,
    exponents: np.ndarray,  # (c, d, d): i H_k
    logits: np.ndarray,  # (d,)
    context: np.ndarray,  # (c,): the weight of each H_k
    rho: np.ndarray,  # (d, d): the belief so far, which may be `frame.rho` itself
    frame: Record,
) -> None:
    _weigh(logits, frame.weights)
    if f.rotates:
        _measure(f, exponents, context, rho, frame)
    else:  # H = 0: ρ stays diagonal, and this is Bayes' rule
        for i in range(len(rho)):
            frame.population[i] = frame.weights[i] * frame.weights[i] * rho[i, i].real
    _relax_populations(f, frame)
    if f.rotates:
        _relax_coherences(f, frame)


@kernel
def _weigh(logits: np.ndarray, weights: np.ndarray) -> None:
    """w = exp(logits / 2), shifted by their maximum"""
    largest = logits[0]
    for i in range(1, len(weights)):
        largest = logits[i] if logits[i] > largest else largest
    for i in range(len(weights)):
        shifted = logits[i] - largest
        weights[i] = math.exp(0.5 * (shifted if shifted > LEAST_LOGIT else LEAST_LOGIT))


@kernel
def _measure(
    f: Record, exponents: np.ndarray, context: np.ndarray, rho: np.ndarray, frame: Record
) -> None:
    """S = M ρ M, where M = U diag(w) U† and U = exp(−i Σ context_k H_k)"""
    assign(frame.rotation.a, (context, exponents))
    for i in range(len(rho) if f.masked else 0):
        for j in range(len(rho)):
            if f.absent[i] or f.absent[j]:
                frame.rotation.a[i, j] = 0.0
    exponentiate(frame.rotation, f.one, f.scratch)
    assign(f.scratch, (frame.weights, frame.rotation.result))
    assign(frame.measurement, (dagger(frame.rotation.result), f.scratch))
    assign(f.scratch, (rho, frame.measurement))
    assign(frame.measured, (dagger(frame.measurement), f.scratch))
    for i in range(len(rho)):
        frame.population[i] = abs(frame.measured[i, i].real)


@kernel
def _relax_populations(f: Record, frame: Record) -> None:
    """ρ_zz = (1 − h) s_z^(1−λ) / Σ s^(1−λ) + h π_z, which is s / tr S with no forgetting"""
    total = 0.0
    for i in range(len(frame.gain)):
        frame.gain[i] = 1.0
        if f.tempering > 0.0 and not f.absent[i]:
            frame.population[i] += SMALLEST
            frame.log_population[i] = math.log(frame.population[i])
            frame.gain[i] = math.exp(-f.tempering * frame.log_population[i])
        total += frame.gain[i] * frame.population[i]
    for i in range(len(frame.gain)):
        frame.gain[i] /= total
        kept = frame.gain[i] * frame.population[i]
        frame.rho[i, i] = (1.0 - f.leak) * kept + f.leak * f.prior[i]


@kernel
def _relax_coherences(f: Record, frame: Record) -> None:
    """ρ_ij = (1 − h)(1 − g) √(gain_i gain_j) S_ij, mirrored so that ρ is exactly Hermitian"""
    kept = (1.0 - f.leak) * (1.0 - f.dephasing)
    for i in range(len(frame.gain)):
        frame.amplitude[i] = math.sqrt(frame.gain[i])
        for j in range(i):
            scale, entry = kept * frame.amplitude[i] * frame.amplitude[j], frame.measured[i, j]
            frame.rho[i, j] = complex(scale * entry.real, scale * entry.imag)
            frame.rho[j, i] = complex(scale * entry.real, -scale * entry.imag)


@kernel
def probability(rho: np.ndarray, readout: np.ndarray, outcome: int) -> float:
    """The Born rule: ρ_zz, or tr(M_z ρ) if `readout` holds operators"""
    if len(readout) == 0:
        return rho[outcome, outcome].real
    total = 0.0
    for i in range(len(rho)):
        for j in range(len(rho)):
            operator = readout[outcome, i, j]
            total += operator.real * rho[i, j].real + operator.imag * rho[i, j].imag
    return abs(total)


@kernel
def l1_coherence(f: Record, rho: np.ndarray) -> float:
    """Σ_{i≠j} |ρ_ij|"""
    total = 0.0
    for i in range(len(rho) if f.rotates else 0):
        for j in range(i):
            entry = rho[i, j]
            total += math.sqrt(entry.real * entry.real + entry.imag * entry.imag)
    return 2.0 * total
