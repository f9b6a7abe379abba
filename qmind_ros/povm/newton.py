"""Damped Newton for the multiplier A that makes Σ exp(S_x − A) equal τ.

A minimises the strictly convex Σ tr exp(S_x − A) + tr(τA). All of this works in τ's eigenbasis,
so that τ is a vector and its small directions keep their relative precision.
"""

import math

import numpy as np

from qmind_ros.povm.hermitian import Spectrum, adjoint, exp_differences, hermitian_part

_FIRST_REACH = 4.0  # the longest first step, which changes an exponential by e⁴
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

    def __init__(self, problem: Problem, multiplier: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(problem.logarithms - multiplier)
        # Adding cI to A moves no eigenvector, so the best c is free, and it rules out overflow.
        highest = values.max()
        shift = highest + math.log(np.exp(values - highest).sum())
        self.problem = problem
        self.multiplier = multiplier
        self.exponents = Spectrum(values - shift, vectors)
        self.objective = shift + multiplier.diagonal().real @ problem.tau
        # With every eigenvector as a row of one matrix, a sum over classes is a single product.
        self.rows = adjoint(vectors).reshape(-1, len(multiplier))
        total = (adjoint(self.rows) * np.exp(self.exponents.values).ravel()) @ self.rows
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
        overlaps = (self._inverses * self._inverses.conj()).real
        flat = self._rows.shape
        diagonal = overlaps.reshape(flat).T @ (self.differences @ overlaps).reshape(flat)
        self._preconditioner = 1.0 / (diagonal + _ROUNDING * iterate.problem.tau[0])

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        rotated = (self._rows @ matrix).reshape(self._vectors.shape) @ self._vectors
        rotated *= self.differences
        return self._columns @ (rotated @ self._inverses).reshape(self._rows.shape)

    def solve(self, target: np.ndarray, accuracy: float) -> np.ndarray:
        """The X with Σ D_x[X] = target, to a relative accuracy, by conjugate gradients."""
        solution = np.zeros_like(target)
        remainder = target.copy()
        direction = remainder * self._preconditioner
        size = np.vdot(remainder, direction).real
        enough = size * accuracy**2
        for _ in range(4 * target.size):
            if size <= enough:
                break
            image = self.apply(direction)
            if not (bend := np.vdot(direction, image).real) > 0:
                break
            solution += (size / bend) * direction
            remainder -= (size / bend) * image
            scaled = remainder * self._preconditioner
            size, previous = np.vdot(remainder, scaled).real, size
            direction = scaled + (size / previous) * direction
        return hermitian_part(solution)


def minimise(iterate: Iterate, tolerance: float, max_steps: int) -> tuple[Iterate, int]:
    """The last iterate and the number of steps. It is short of `tolerance` if progress stopped."""
    reach = _FIRST_REACH
    for steps in range(max_steps):
        if iterate.error <= tolerance:
            return iterate, steps
        # A step leaves about error² / 20 however exactly it is solved for.
        accuracy = min(0.05, max(0.02 * iterate.error, 0.3 * tolerance / iterate.error))
        step = Curvature(iterate).solve(iterate.residual, accuracy)
        if (length := _norm(step)) > reach and (length := np.linalg.norm(step, 2)) > reach:
            step *= reach / length
            reach *= 2  # A grows like √cond(τ), which a fixed reach would take too long to cover
        if (better := _backtrack(iterate, step)) is None:
            return iterate, steps
        iterate = better
    return iterate, max_steps


def _backtrack(iterate: Iterate, step: np.ndarray) -> Iterate | None:
    slope = np.vdot(iterate.residual, step).real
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
