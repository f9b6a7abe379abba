"""The entropy-minimum POVM of weighted states σ_x, and its implicit gradient.

M_x = τ^(−1/2) exp(log σ_x − A) τ^(−1/2), with the one Hermitian A that gives Σ M_x = I.
"""

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.errors import QmindError
from qmind_ros.povm.hermitian import (
    Spectrum,
    adjoint,
    as_finite_array,
    exp_differences,
    hermitian_part,
    positive_spectrum,
)
from qmind_ros.povm.newton import Curvature, Iterate, Problem, minimise

COMPLETENESS_LIMIT = 1e-4
TOLERANCE = 1e-7
MAX_STEPS = 200


def solve_povm(sigma: ArrayLike, tau: ArrayLike | None = None) -> np.ndarray:
    """The operators M (K, d, d) for positive definite σ (K, d, d) and τ (d, d), I/d by default."""
    return POVM(sigma, tau).operators


class POVM:
    """A solved measurement: `operators`, their `completeness_error` ‖ΣM − I‖, Newton's `steps`.

    `start` is the solution of a nearby problem, to continue from. The solver aims for `tolerance`.
    If rounding or `max_steps` stops it sooner, an error of COMPLETENESS_LIMIT or more is refused.
    """

    def __init__(
        self,
        sigma: ArrayLike,
        tau: ArrayLike | None = None,
        *,
        start: "POVM | None" = None,
        tolerance: float = TOLERANCE,
        max_steps: int = MAX_STEPS,
    ) -> None:
        if not 0 < tolerance <= COMPLETENESS_LIMIT:
            raise QmindError(f"tolerance must be above 0 and at most {COMPLETENESS_LIMIT:g}.")
        states = _read_sigma(sigma)
        weights, self._basis = _read_tau(tau, states.shape[-1])
        values, vectors = positive_spectrum(self._into_basis(states), "sigma")
        self._logarithms = Spectrum(np.log(values), vectors)
        problem = Problem(self._logarithms.with_values(self._logarithms.values), weights)

        first = self._first_iterate(problem, states, start)
        self._solution, self.steps = minimise(first, tolerance, max_steps)
        self._tolerance = tolerance
        self.completeness_error = self._solution.error
        if not self.completeness_error < COMPLETENESS_LIMIT:
            raise QmindError(
                f"The POVM did not converge: the completeness error is "
                f"{self.completeness_error:.2g} after {self.steps} steps, and must be below "
                f"{COMPLETENESS_LIMIT:g}. Add a multiple of the identity to tau (condition number "
                f"{weights[-1] / weights[0]:.2g}) or to sigma, or raise max_steps."
            )
        effects = self._solution.exponents.with_values(self._solution.powers)
        self.operators = hermitian_part(self._out_of_basis(effects * problem.whitening))

    def gradient(self, by_operators: ArrayLike) -> np.ndarray:
        """∂L/∂σ from ∂L/∂M, both (K, d, d), in the sense dL = Re Σ tr(G_x† dM_x).

        With G_x = ∂L/∂E_x, solve Σ D_x[Y] = Σ D_x[G_x]; then ∂L/∂(log σ_x) = D_x[G_x − Y].
        The result is Hermitian, and real if the problem is.
        """
        given = as_finite_array(by_operators, "The gradient by the operators")
        if given.shape != self.operators.shape:
            raise QmindError(
                f"The gradient must have the operators' shape {self.operators.shape}, "
                f"not {given.shape}."
            )
        if not np.iscomplexobj(self.operators):
            given = given.real
        by_effects = self._into_basis(hermitian_part(given)) * self._solution.problem.whitening
        exponents, curvature = self._solution.exponents, Curvature(self._solution)
        direct = exponents.weigh(by_effects, curvature.differences)
        shared = curvature.solve(direct.sum(axis=0), self._tolerance)
        by_logarithms = direct - exponents.weigh(shared, curvature.differences)
        log_differences = 1.0 / exp_differences(self._logarithms.values)
        return self._out_of_basis(self._logarithms.weigh(by_logarithms, log_differences))

    def _first_iterate(self, problem: Problem, states: np.ndarray, start: "POVM | None") -> Iterate:
        if start is not None:
            if start.operators.shape[1:] != states.shape[1:]:
                raise QmindError("start solves a problem of another dimension. Leave it out.")
            multiplier = self._into_basis(start._out_of_basis(start._solution.multiplier))
            warm = Iterate(
                problem, multiplier if np.iscomplexobj(problem.logarithms) else multiplier.real
            )
            if warm.error < 1:  # from further away, a fresh start is quicker
                return warm
        # At A = 0 the eigendecompositions are those of σ, so a step from there comes cheap.
        origin = Iterate(problem, np.zeros(states.shape[1:]), known=self._logarithms)
        if origin.error < 0.9:  # below one, no direction of ΣM has collapsed
            return origin
        # log Σσ − log τ is the solution when everything commutes.
        total = Spectrum(*np.linalg.eigh(self._into_basis(states.sum(axis=0))))
        return Iterate(
            problem, total.with_values(np.log(total.values)) - np.diag(np.log(problem.tau))
        )

    def _into_basis(self, matrices: np.ndarray) -> np.ndarray:
        return matrices if self._basis is None else adjoint(self._basis) @ matrices @ self._basis

    def _out_of_basis(self, matrices: np.ndarray) -> np.ndarray:
        return matrices if self._basis is None else self._basis @ matrices @ adjoint(self._basis)


def _read_sigma(sigma: ArrayLike) -> np.ndarray:
    states = as_finite_array(sigma, "sigma")
    if states.ndim != 3 or states.shape[1] != states.shape[2] or not states.size:
        raise QmindError(
            f"sigma must have the shape (K, d, d), a matrix for each class, not {states.shape}."
        )
    return states


def _read_tau(tau: ArrayLike | None, dimension: int) -> tuple[np.ndarray, np.ndarray | None]:
    """τ's eigenvalues, scaled to sum to one, which changes no M_x; its eigenvectors unless I."""
    if tau is None:
        return np.full(dimension, 1.0 / dimension), None
    matrix = as_finite_array(tau, "tau")
    if matrix.shape != (dimension, dimension):
        raise QmindError(
            f"tau must have the shape {(dimension, dimension)} to match sigma, not {matrix.shape}."
        )
    values, vectors = positive_spectrum(matrix, "tau")
    return values / values.sum(), vectors
