"""`update`, backwards. `bar` holds the loss's derivatives, such that dL = Re tr(X̄† dX)."""

import numpy as np

from qmind_ros.belief.kernels.exponential import differentiate_exponential
from qmind_ros.belief.kernels.jit import Record, kernel
from qmind_ros.belief.kernels.matrices import assign


@kernel
def reverse_probability(
    rho: np.ndarray,
    readout: np.ndarray,
    outcome: int,
    probability_bar: float,
    bar: Record,
    readout_bar: np.ndarray,
) -> None:
    if len(readout) == 0:
        bar.rho[outcome, outcome] += probability_bar
    else:
        assign(bar.rho, (1.0, bar.rho), (probability_bar, readout[outcome]))
        assign(readout_bar[outcome], (1.0, readout_bar[outcome]), (probability_bar, rho))


@kernel
def reverse_update(
    f: Record,
    rho: np.ndarray,  # the belief before the frame
    frame: Record,
    bar: Record,  # bar.rho is the derivative after the frame on entry, and before it on return
    generator_bar: np.ndarray,  # (d, d), written: by the real matrix that `hermitian` unpacks
) -> None:
    if f.rotates:
        _reverse_coherences(f, frame, bar)
    _reverse_populations(f, frame, bar)
    if f.rotates:
        _reverse_measurement(rho, frame, bar)
        _reverse_rotation(frame, bar, generator_bar)
    else:
        for i in range(len(rho)):
            bar.logits[i] = bar.population[i] * frame.population[i]
            bar.rho[i, i] = bar.population[i] * frame.weights[i] * frame.weights[i]


@kernel
def _reverse_coherences(f: Record, frame: Record, bar: Record) -> None:
    """Fills S̄ off the diagonal, and bar.gain with the derivative by log(gain)."""
    kept, kept_bar = (1.0 - f.leak) * (1.0 - f.dephasing), 0.0
    for i in range(len(frame.gain)):
        bar.gain[i] = 0.0
        for j in range(i):
            scale, entry = frame.amplitude[i] * frame.amplitude[j], frame.measured[i, j]
            # Rounding leaves ρ̄ a little short of Hermitian, so both halves are read.
            real = 0.5 * scale * (bar.rho[i, j].real + bar.rho[j, i].real)
            imag = 0.5 * scale * (bar.rho[i, j].imag - bar.rho[j, i].imag)
            bar.measured[i, j] = complex(kept * real, kept * imag)
            bar.measured[j, i] = complex(kept * real, -kept * imag)
            overlap = real * entry.real + imag * entry.imag
            bar.gain[i] += kept * overlap
            bar.gain[j] += kept * overlap
            kept_bar += 2.0 * overlap
    bar.leak -= (1.0 - f.dephasing) * kept_bar
    bar.dephasing -= (1.0 - f.leak) * kept_bar


@kernel
def _reverse_populations(f: Record, frame: Record, bar: Record) -> None:
    """Fills bar.population, and the diagonal of S̄ with the same."""
    log_total_bar = 0.0
    for i in range(len(frame.gain)):
        share, rho_bar = frame.gain[i] * frame.population[i], bar.rho[i, i].real
        log_total_bar -= bar.gain[i] + (1.0 - f.leak) * rho_bar * share
        bar.leak += rho_bar * (f.prior[i] - share)
        bar.prior[i] += f.leak * rho_bar
    for i in range(len(frame.gain)):
        direct = frame.gain[i] * ((1.0 - f.leak) * bar.rho[i, i].real + log_total_bar)
        bar.population[i] = direct
        if f.tempering > 0.0:
            power_bar = bar.gain[i] + direct * frame.population[i]  # by log s^(−λ)
            bar.population[i] -= f.tempering * power_bar / frame.population[i]
            bar.tempering -= power_bar * frame.log_population[i]
        bar.measured[i, i] = bar.population[i]


@kernel
def _reverse_measurement(rho: np.ndarray, frame: Record, bar: Record) -> None:
    """Fills ρ̄ = M S̄ M and the logits' derivative, and leaves V M̄ in the scratch matrix."""
    assign(bar.scratch, (bar.measured, frame.measurement))
    assign(bar.rho, (frame.measurement, bar.scratch))
    assign(bar.measurement, (bar.scratch, rho))  # M̄ is this plus its adjoint
    for i in range(len(rho)):
        for j in range(i + 1):
            entry = bar.measurement[i, j] + bar.measurement[j, i].conjugate()
            bar.measurement[i, j], bar.measurement[j, i] = entry, entry.conjugate()
    assign(bar.scratch, (frame.rotation.result, bar.measurement))
    for i in range(len(rho)):
        weight_bar = 0.0
        for j in range(len(rho)):
            a, b = bar.scratch[i, j], frame.rotation.result[i, j]
            weight_bar += a.real * b.real + a.imag * b.imag
        bar.logits[i] = 0.5 * frame.weights[i] * weight_bar


@kernel
def _reverse_rotation(frame: Record, bar: Record, generator_bar: np.ndarray) -> None:
    """The adjoint of exp's derivative L maps V̄ to L(V̄†)†. Here V̄ / 2 = diag(w) V M̄."""
    for i in range(len(frame.weights)):
        for j in range(len(frame.weights)):
            weight, entry = frame.weights[i], bar.scratch[i, j]
            bar.rotation.a[j, i] = complex(weight * entry.real, -weight * entry.imag)
    differentiate_exponential(frame.rotation, bar.rotation, bar.scratch)
    for i in range(len(frame.weights)):
        for j in range(len(frame.weights)):
            a, b = bar.rotation.result[i, j], bar.rotation.result[j, i]
            generator_bar[i, j] = a.real - a.imag - b.real - b.imag
