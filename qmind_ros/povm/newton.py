"""Damped Newton for the multiplier A that makes Σ exp(S_x − A) equal τ.

A minimises the strictly convex Σ tr exp(S_x − A) + tr(τA). All of this works in τ's eigenbasis,
so that τ is a vector and its small directions keep their relative precision.
"""

import math
from collections.abc import Iterator

import numpy as np

from qmind_ros.povm.hermitian import Spectrum, adjoint, exp_differences, hermitian_part

_FIRST_REACH = 4.0  # the longest first step, which changes an exponential by e⁴
_ALMOST_LINEAR, _FAR = 1e-4, 4.0  # the errors between which the logarithmic step pays
_MOST_HALVINGS = 20
_ROUNDING = 1e-14


class Problem:
    """The logarithms S_x (K, d, d), and the eigenvalues of τ (d,), which sum to one."""

    def __init__(self, logarithms: np.ndarray, tau: np.ndarray) -> None:
        self.logarithms = logarithms
        self.tau = tau
        self.target = np.diag(tau)
        scale = tau**-0.5
        self.whitening = scale[:, None] * scale  # τ^(−1/2) X τ^(−1/2) = whitening ∘ X


class Iterate:
    """A multiplier, and all that follows from the eigendecompositions of S_x − A."""

    def __init__(
        self, problem: Problem, multiplier: np.ndarray, known: Spectrum | None = None
    ) -> None:
        values, vectors = known or np.linalg.eigh(problem.logarithms - multiplier)
        # Adding cI to A moves no eigenvector, so the best c is free, and it rules out overflow.
        highest = values.max()
        powers = np.exp(values - highest)
        mass = powers.sum()
        shift = highest + math.log(mass)
        self.problem = problem
        self.multiplier = multiplier
        self.exponents = Spectrum(values - shift, vectors)
        self.powers = powers / mass
        self.objective = shift + multiplier.diagonal().real @ problem.tau
        # With every eigenvector as a row of one matrix, a sum over classes is a single product.
        self.rows = adjoint(vectors).reshape(-1, len(multiplier))
        total = (adjoint(self.rows) * self.powers.ravel()).dot(self.rows)
        self.residual = total - problem.target
        self.error = _norm(self.residual * problem.whitening)


class Curvature:
    """The Hessian X ↦ Σ D_x[X] at an iterate, where D_x is the derivative of exp at S_x − A."""

    def __init__(self, iterate: Iterate) -> None:
        values, self._vectors = iterate.exponents
        self.differences = exp_differences(values)
        self._rows = iterate.rows
        self._columns = adjoint(iterate.rows)
        self._inverses = iterate.rows.reshape(self._vectors.shape)
        # The Hessian's scale follows τ, so there is nothing to even out at τ = I/d.
        tau = iterate.problem.tau
        self._scales = None if tau[0] == tau[-1] else self._diagonal() + _ROUNDING * tau[0]

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        rotated = self._rows.dot(matrix).reshape(self._vectors.shape) @ self._vectors
        rotated *= self.differences
        return self._columns.dot((rotated @ self._inverses).reshape(self._rows.shape))

    def solve(self, target: np.ndarray, accuracy: float) -> np.ndarray:
        """The X with Σ D_x[X] = target, to a relative accuracy, by conjugate gradients."""
        solution = np.zeros(target.shape, target.dtype)
        remainder = target
        direction = self._precondition(remainder)
        size = np.vdot(remainder, direction).real
        enough = size * accuracy**2
        for _ in range(4 * target.size):
            if size <= enough:
                break
            image = self.apply(direction)
            if not (bend := np.vdot(direction, image).real) > 0:
                break
            length = size / bend
            solution += length * direction
            remainder = remainder - length * image
            scaled = self._precondition(remainder)
            size, previous = np.vdot(remainder, scaled).real, size
            direction = scaled + (size / previous) * direction
        return hermitian_part(solution)

    def _precondition(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if self._scales is None else matrix / self._scales

    def _diagonal(self) -> np.ndarray:
        overlaps, flat = np.abs(self._inverses) ** 2, self._rows.shape
        return overlaps.reshape(flat).T @ (self.differences @ overlaps).reshape(flat)


def minimise(iterate: Iterate, tolerance: float, max_steps: int) -> tuple[Iterate, int]:
    """The last iterate and the number of steps. It is short of `tolerance` if progress stopped."""
    reach = _FIRST_REACH
    for steps in range(max_steps):
        if iterate.error <= tolerance:
            return iterate, steps
        # A step leaves about error² / 20, however exactly it is solved for.
        accuracy = min(0.1, max(0.04 * iterate.error, 0.5 * tolerance / iterate.error))
        curvature = Curvature(iterate)
        for residual in _residuals(iterate):
            step = curvature.solve(residual, accuracy)
            if _norm(step) > reach and (length := np.linalg.norm(step, 2)) > reach:
                step *= reach / length
                reach *= 2  # A grows like √cond(τ), too far to cover at a fixed reach
            if (better := _backtrack(iterate, step)) is not None:
                iterate = better
                break
        else:
            return iterate, steps
    return iterate, max_steps


def _residuals(iterate: Iterate) -> Iterator[np.ndarray]:
    """Right-hand sides for Newton's step: that of log ΣM = 0, then that of ΣM = I.

    ΣM is nearly exponential in A, so the first saves a step or two. Only the second is sure to
    lead downhill.
    """
    if _ALMOST_LINEAR < iterate.error < _FAR:
        whitening = iterate.problem.whitening
        excess = Spectrum(*np.linalg.eigh(iterate.residual * whitening))
        totals = np.maximum(1 + excess.values, _ROUNDING)
        yield excess.with_values(totals * np.log(totals)) / whitening
    yield iterate.residual


def _backtrack(iterate: Iterate, step: np.ndarray) -> Iterate | None:
    if not (slope := np.vdot(iterate.residual, step).real) > 0:
        return None
    noise = _ROUNDING * (1 + abs(iterate.objective) + _norm(iterate.multiplier))
    for _ in range(_MOST_HALVINGS):
        trial = Iterate(iterate.problem, iterate.multiplier + step)
        gain = iterate.objective - trial.objective
        # Near the end the gain is lost in rounding, and only the error shows progress.
        if gain > max(1e-4 * slope, noise) or (gain > -noise and trial.error < iterate.error):
            return trial
        step, slope = step / 2, slope / 2
    return None


def _norm(matrix: np.ndarray) -> float:
    return math.sqrt(np.vdot(matrix, matrix).real)
