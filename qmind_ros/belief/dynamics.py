"""How one filter's belief moves, whatever its evidence is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MOST_DIMENSIONS = 64


@dataclass(frozen=True)
class Dynamics:
    generators: np.ndarray  # (c, d, d) Hermitian: H_0, then one H_k for each context signal
    prior: np.ndarray  # (d,): π
    dephasing: float  # g
    leak: float = 0.0  # h, in ρ ← (1 − h) ρ + h diag(π)
    tempering: float = 0.0  # λ, in ρ ← DρD / tr with D = diag(ρ_zz^(−λ/2))
    readout: np.ndarray | None = None  # (K, d, d): a POVM to use in place of the diagonal

    @property
    def dimension(self) -> int:
        return len(self.prior)

    @property
    def outcomes(self) -> int:
        return self.dimension if self.readout is None else len(self.readout)

    @cached_property
    def rotates(self) -> bool:
        return bool(np.count_nonzero(self.generators))

    @property
    def operators(self) -> np.ndarray:
        """The readout as kernels take it, where no operators stand for the diagonal."""
        d = self.dimension
        operators = np.empty((0, d, d)) if self.readout is None else self.readout
        return np.ascontiguousarray(operators, complex)


def hermitian(real: np.ndarray) -> np.ndarray:
    """Real square matrices as Hermitian ones of the same norm: d² free numbers for each."""
    return (0.5 + 0.5j) * real + (0.5 - 0.5j) * real.swapaxes(-1, -2)


def unpack_hermitian(matrices: np.ndarray) -> np.ndarray:
    """The inverse of `hermitian`."""
    return matrices.real + matrices.imag
