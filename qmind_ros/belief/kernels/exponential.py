"""The exponential of a skew-Hermitian matrix, by scaling and squaring."""

import math

import numpy as np

from qmind_ros.belief.kernels.jit import Record, kernel
from qmind_ros.belief.kernels.matrices import assign

# The eigenvalues are imaginary, so Chebyshev's series for exp on [−i, i] serves, which reaches
# twice as far as Taylor's. Its degree is 12, factored so that it takes four products and not five:
#   high = a³ low, where low = H1 a + H2 a² + H3 a³
#   (high + L1 a + L2 a² + L3 a³)(high + R2 a² + R3 a³) + E high + F3 a³ + F2 a² + F1 a + F0
# The constants match its coefficients to those of J_0(1) + 2 Σ_k i^k J_k(1) T_k(−ia).
H1, H2, H3 = 0.002232213710245708, 0.00027108562200742496, 4.5253558603739296e-05
L1, L2, L3 = 1.3020917915780026, 0.12080041415292307, 0.021960360869211982
E, R2, R3 = 5.466494367097289, 0.11265243899708906, 0.012177191967309105
F0, F1, F2, F3 = 0.9999999999999987, 0.9999999999994986, 0.4999999999998649, 0.019982850533271077

RADIUS = 1.0  # within it the error is 4e-14 at most
MOST_SQUARINGS = 64


@kernel
def exponentiate(s: Record, one: np.ndarray, scratch: np.ndarray) -> None:
    """s.result = exp(s.a). The terms stay in `s`, so that the derivative need not repeat them."""
    assign(s.a2, (s.a, s.a))
    assign(s.a3, (s.a2, s.a))
    s.squarings, s.scale = _halvings(s.a3)
    _sum_low(s, s.scale)
    assign(scratch, (s.a3, s.low))
    _sum_factors(s, s.scale, scratch)
    assign(s.root, (s.left, s.right), (1.0, scratch), (F0, one))
    if s.squarings == 0:
        assign(s.result, (1.0, s.root))
    power = s.root
    for remaining in range(s.squarings, 0, -1):
        square = s.result if remaining % 2 else scratch
        assign(square, (power, power))
        power = square


@kernel
def differentiate_exponential(s: Record, ds: Record, scratch: np.ndarray) -> None:
    """ds.result = the Fréchet derivative of exp at s.a along ds.a. It uses up s.root."""
    assign(ds.a2, (ds.a, s.a), (s.a, ds.a))
    assign(ds.a3, (ds.a2, s.a), (s.a2, ds.a))
    _sum_low(ds, s.scale)
    assign(scratch, (ds.a3, s.low), (s.a3, ds.low))
    _sum_factors(ds, s.scale, scratch)
    assign(ds.result, (ds.left, s.right), (s.left, ds.right), (1.0, scratch))
    for done in range(s.squarings):
        if done:
            assign(scratch, (s.root, s.root))
            assign(s.root, (1.0, scratch))
        assign(scratch, (ds.result, s.root), (s.root, ds.result))
        assign(ds.result, (1.0, scratch))


@kernel
def _sum_low(s: Record, x: float) -> None:
    """For the matrix x a. This and the next are linear, so they serve derivatives too."""
    x2, x3 = x * x, x * x * x
    assign(s.low, (H1 * x3 * x, s.a), (H2 * x3 * x2, s.a2), (H3 * x3 * x3, s.a3))


@kernel
def _sum_factors(s: Record, x: float, high: np.ndarray) -> None:
    """Fills the two factors, and turns `high` into the terms that are added to their product."""
    x2, x3 = x * x, x * x * x
    assign(s.left, (1.0, high), (L1 * x, s.a), (L2 * x2, s.a2), (L3 * x3, s.a3))
    assign(s.right, (1.0, high), (R2 * x2, s.a2), (R3 * x3, s.a3))
    assign(high, (E, high), (F3 * x3, s.a3), (F2 * x2, s.a2), (F1 * x, s.a))


@kernel
def _halvings(a3: np.ndarray) -> tuple[int, float]:
    """How often to halve a, and the factor. ‖a³‖² = Σ|λ|⁶ is a tight bound, as a is normal."""
    sixth_power = 0.0
    for i in range(len(a3)):
        row = 0.0
        for j in range(len(a3)):
            entry = a3[i, j]
            row += entry.real * entry.real + entry.imag * entry.imag
        sixth_power += row
    squarings, factor, bound = 0, 1.0, math.pow(RADIUS, 6)
    while sixth_power > bound and squarings < MOST_SQUARINGS:
        squarings, factor, bound = squarings + 1, factor / 2.0, bound * 64.0
    return squarings, factor
