"""The exponential of a skew-Hermitian matrix, by scaling and squaring."""

import math

from qmind_ros.belief.kernels.jit import Record, kernel
from qmind_ros.belief.kernels.matrices import assign

# Taylor's polynomial of degree 12, factored so that it takes four products and not five:
#   high = a³ (H1 a + H2 a² + H3 a³)
#   (high + L1 a + L2 a² + L3 a³)(high + R2 a² + R3 a³) + E high + F3 a³ + a²/2 + a + 1
# The constants solve the equations that match its coefficients to 1/k!.
H1, H2, H3 = 0.0021931723165325634, 0.0002741465395665704, 4.569108992776174e-05
L1, L2, L3 = 1.3093238729699403, 0.11894878523153073, 0.021826388294580373
R2, R3 = 0.11462406647918726, 0.012167782611674359
E, F3 = 5.5174437753376075, 0.016586640008573295

RADIUS = 0.5  # within it the first neglected term is below 2e-14
MOST_SQUARINGS = 64


@kernel
def exponentiate(s: Record) -> None:
    """s.result = exp(s.a). On dual numbers this gives the Fréchet derivative too."""
    assign(s.a2, (s.a, s.a))
    assign(s.a3, (s.a2, s.a))
    squarings, x = _halvings(s)
    x2, x3 = x * x, x * x * x
    assign(s.left, (H1 * x3 * x, s.a), (H2 * x3 * x2, s.a2), (H3 * x3 * x3, s.a3))
    assign(s.high, (s.a3, s.left))
    assign(s.left, (1.0, s.high), (L1 * x, s.a), (L2 * x2, s.a2), (L3 * x3, s.a3))
    assign(s.right, (1.0, s.high), (R2 * x2, s.a2), (R3 * x3, s.a3))
    assign(s.high, (E, s.high), (F3 * x3, s.a3), (0.5 * x2, s.a2), (x, s.a), (1.0, s.one))
    # Two buffers take turns, starting so that the last square lands in `result`.
    current, following = (s.power, s.result) if squarings % 2 else (s.result, s.power)
    assign(current, (s.left, s.right), (1.0, s.high))
    for _ in range(squarings):
        assign(following, (current, current))
        current, following = following, current


@kernel
def _halvings(s: Record) -> tuple[int, float]:
    """How often to halve a, and the factor. ‖a³‖² = Σ|λ|⁶ is a tight bound, as a is normal."""
    sixth_power = 0.0
    for i in range(s.a3.shape[1]):
        row = 0.0
        for j in range(s.a3.shape[2]):
            entry = s.a3[0, i, j]
            row += entry.real * entry.real + entry.imag * entry.imag
        sixth_power += row
    squarings, factor, bound = 0, 1.0, math.pow(RADIUS, 6)
    while sixth_power > bound and squarings < MOST_SQUARINGS:
        squarings, factor, bound = squarings + 1, factor / 2.0, bound * 64.0
    return squarings, factor
