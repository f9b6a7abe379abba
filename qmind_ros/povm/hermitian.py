"""Stacks of Hermitian matrices, handled through their eigendecompositions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qmind_ros.errors import QmindError

_ASYMMETRY_ALLOWED = 1e-5  # relative; above the rounding of a product formed in float32
_TIE = 1e-8  # √ε balances the bias that it adds against the cancellation that it prevents
_EPSILON = np.finfo(np.float64).eps


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def hermitian_part(matrices: np.ndarray) -> np.ndarray:
    return (matrices + adjoint(matrices)) * 0.5


class Spectrum(NamedTuple):
    """X = V diag(λ) V†, with the values (..., d) ascending and the vectors (..., d, d)."""

    values: np.ndarray
    vectors: np.ndarray

    def with_values(self, values: np.ndarray) -> np.ndarray:
        """V diag(values) V†, which is f(X) for values = f(λ)."""
        return (self.vectors * values[..., None, :]) @ adjoint(self.vectors)

    def weigh(self, matrices: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """V (Γ ∘ V†YV) V†: the derivative of f at X along Y, for f's divided differences Γ."""
        inverse = adjoint(self.vectors)
        return self.vectors @ (weights * (inverse @ matrices @ self.vectors)) @ inverse


def exp_differences(values: np.ndarray) -> np.ndarray:
    """Γ_ij = (e^λi − e^λj) / (λi − λj), which tends to e^λi at a tie. Good to about 1e-8."""
    powers = np.exp(values)[..., None]
    rises = np.abs(powers - powers.swapaxes(-1, -2))
    gaps = np.abs(values[..., :, None] - values[..., None, :])
    rises += _TIE * powers
    gaps += _TIE
    rises /= gaps
    return rises


def as_finite_array(given: ArrayLike, name: str) -> np.ndarray:
    """`given` in float64, or in complex128 if it is complex."""
    try:
        array = np.asarray(given, dtype=np.complex128 if np.iscomplexobj(given) else np.float64)
    except (TypeError, ValueError) as error:
        raise QmindError(f"{name} must be a rectangular array of numbers: {error}") from error
    if not np.isfinite(array).all():
        raise QmindError(f"{name} holds NaN or infinity. Give finite numbers.")
    return array


def positive_spectrum(matrices: np.ndarray, name: str) -> Spectrum:
    """The spectrum of a matrix or a stack, which is refused unless it is positive definite."""
    symmetrised = hermitian_part(matrices)
    values, vectors = np.linalg.eigh(symmetrised)
    lowest, highest = values[..., 0], values[..., -1]
    asymmetry = np.abs(matrices - symmetrised).max(axis=(-2, -1))
    if (faulty := asymmetry > _ASYMMETRY_ALLOWED * np.maximum(highest, -lowest)).any():
        raise QmindError(
            f"{_first(name, faulty)} is not Hermitian. "
            "Give a matrix that equals its conjugate transpose."
        )
    # Rounding gives the zero eigenvalues of a singular matrix either sign.
    if (faulty := lowest <= values.shape[-1] * _EPSILON * highest).any():
        raise QmindError(
            f"{_first(name, faulty)} is not positive definite: its eigenvalues run from "
            f"{lowest[faulty][0]:.3g} to {highest[faulty][0]:.3g}. "
            "Add a small multiple of the identity."
        )
    return Spectrum(values, vectors)


def _first(name: str, faulty: np.ndarray) -> str:
    return f"{name}[{faulty.argmax()}]" if faulty.ndim else name
